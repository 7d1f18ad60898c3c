# The install, the CMake package (in the build tree too), and the .deb and tarball.
include(CMakePackageConfigHelpers)

file(GLOB_RECURSE shared_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/apps/share apps/share/*)
foreach(file ${shared_files})
  configure_file(apps/share/${file} share/bann/${file} COPYONLY)
endforeach()

get_directory_property(app_targets DIRECTORY apps BUILDSYSTEM_TARGETS)
foreach(target ${app_targets})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    list(APPEND programs ${target})
  endif()
endforeach()
get_property(libraries GLOBAL PROPERTY BANN_LIBRARIES)
get_property(plugins GLOBAL PROPERTY BANN_PLUGINS)

# Paths are relative, so an install can be moved.
set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(${plugins} PROPERTIES INSTALL_RPATH $ORIGIN/..)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME bann)
install(TARGETS ${programs} DESTINATION bin)
install(TARGETS ${libraries} EXPORT bann-targets LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(TARGETS ${plugins} DESTINATION lib/bann)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/bann DESTINATION share)
install(DIRECTORY experiments DESTINATION share/bann PATTERN results EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/bann)
install(FILES README.md LICENSE DESTINATION share/doc/bann OPTIONAL)

set(package lib/cmake/bann)
set(host_flags "${CMAKE_CXX_FLAGS} -Wall -Wextra -Wno-missing-field-initializers -fno-math-errno")
if(BANN_SANITIZE)
  string(APPEND host_flags " -fsanitize=${BANN_SANITIZE}")
endif()
configure_file(cmake/host.cmake.in ${package}/host.cmake @ONLY)
configure_file(cmake/bann-config.cmake ${package}/bann-config.cmake COPYONLY)
configure_file(cmake/bann_add_plugin.cmake ${package}/bann_add_plugin.cmake COPYONLY)
write_basic_package_version_file(${package}/bann-config-version.cmake COMPATIBILITY SameMinorVersion)
export(EXPORT bann-targets NAMESPACE bann:: FILE ${package}/bann-targets.cmake)
install(EXPORT bann-targets NAMESPACE bann:: DESTINATION ${package})
install(DIRECTORY ${PROJECT_BINARY_DIR}/${package} DESTINATION lib/cmake
        PATTERN bann-targets.cmake EXCLUDE)

# The tarball and the wheel also carry every shared library but the system's C and C++ runtimes.
list(TRANSFORM plugins REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE plugin_files)
install(CODE "set(program \"$<TARGET_FILE:bann_program>\")
              set(plugins \"${plugin_files}\")
              include(\"${PROJECT_SOURCE_DIR}/cmake/bundle.cmake\")"
        COMPONENT libraries EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/packages.cmake)
set(CPACK_PACKAGE_FILE_NAME bann-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR bann)
set(CPACK_PACKAGE_CONTACT "The bann project")
set(CPACK_PACKAGE_DESCRIPTION "A framework in which every model, prior, sampler and evidence estimator is a
plugin, and an experiment is a TOML file.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake (>= 3.25), g++, make")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
