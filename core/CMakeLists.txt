file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(bann SHARED ${sources})
add_library(bann::bann ALIAS bann)
target_compile_features(bann PUBLIC cxx_std_20)
target_include_directories(bann
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE src)
target_link_libraries(bann PRIVATE
  Boost::filesystem fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus
  Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(src/data/calendar.cpp PROPERTIES COMPILE_OPTIONS "${BANN_DATE_FLAGS}")
set_source_files_properties(src/version.cpp PROPERTIES
  COMPILE_DEFINITIONS BANN_VERSION="${PROJECT_VERSION}")

# The commit is kept beside the library, not in it, so that a commit alone outdates no run.
add_custom_target(bann_commit ALL
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}
          -DOUTPUT=${PROJECT_BINARY_DIR}/share/bann/commit -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake)
