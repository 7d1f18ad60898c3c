# bann_library(NAME FOLDER [USES LIBRARY...] [PRIVATE LIBRARY...]) builds libbann-NAME.so from the
# sources in FOLDER. Others see FOLDER/include and that of each library that it uses, and no more,
# so the compiler keeps to the dependencies in docs/architecture.md.
function(bann_library name folder)
  cmake_parse_arguments(PARSE_ARGV 2 the "" "" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(bann_${name} SHARED ${sources})
  add_library(bann::${name} ALIAS bann_${name})
  set_target_properties(bann_${name} PROPERTIES
    OUTPUT_NAME bann-${name} EXPORT_NAME ${name} INSTALL_RPATH $ORIGIN)
  target_compile_features(bann_${name} PUBLIC cxx_std_20)
  cmake_path(ABSOLUTE_PATH folder NORMALIZE)
  target_include_directories(bann_${name} PUBLIC $<BUILD_INTERFACE:${folder}/include> PRIVATE ${folder})
  target_link_libraries(bann_${name} PUBLIC ${the_USES} PRIVATE Boost::headers fmt::fmt ${the_PRIVATE})
  set_property(GLOBAL APPEND PROPERTY BANN_LIBRARIES bann_${name})
  install(DIRECTORY ${folder}/include/ DESTINATION include COMPONENT bann)
endfunction()

# bann_bundle(NAME LIBRARY...) gives several libraries one name.
function(bann_bundle name)
  add_library(bann_${name} INTERFACE)
  add_library(bann::${name} ALIAS bann_${name})
  set_target_properties(bann_${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(bann_${name} INTERFACE ${ARGN})
  set_property(GLOBAL APPEND PROPERTY BANN_LIBRARIES bann_${name})
endfunction()
