bann_library(core ${CMAKE_CURRENT_SOURCE_DIR}
  PRIVATE Boost::filesystem tomlplusplus::tomlplusplus Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(bann_core PROPERTIES OUTPUT_NAME bann)
set_source_files_properties(src/version.cpp PROPERTIES
  COMPILE_DEFINITIONS BANN_VERSION="${PROJECT_VERSION}")

# The commit is kept beside the library, not in it, so that a commit alone outdates no run.
add_custom_target(bann_commit ALL
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}
          -DOUTPUT=${PROJECT_BINARY_DIR}/share/bann/commit -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake)
