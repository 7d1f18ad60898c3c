bann_library(core ${CMAKE_CURRENT_SOURCE_DIR}
  PRIVATE Boost::filesystem tomlplusplus::tomlplusplus Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(bann_core PROPERTIES OUTPUT_NAME bann)
