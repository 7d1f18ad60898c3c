# Each *_test.cpp is a program, and its place gives its label:
#   studies/             study        long; run by `./dev study`
#   *_slow_test.cpp      slow         statistical, or builds something
#   any other            quick        also run under the sanitizers
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS unit_test_framework)

file(GLOB sources CONFIGURE_DEPENDS helpers/*.cpp)
add_library(test_helpers STATIC EXCLUDE_FROM_ALL ${sources})
target_include_directories(test_helpers PUBLIC helpers)
target_link_libraries(test_helpers PUBLIC bann::bann bann::support fmt::fmt Boost::unit_test_framework)
set_source_files_properties(helpers/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "BANN_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";BANN_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")
# Tests are quicker to compile than to optimise.
target_compile_options(test_helpers PUBLIC -O1)

foreach(label quick slow study)
  add_custom_target(${label}_tests)
endforeach()

# Plugins for the tests of the tooling: faulty ones, each alone in a folder, and the templates.
add_custom_target(test_plugins)
file(GLOB sources CONFIGURE_DEPENDS fixtures/plugins/*.cpp ${PROJECT_SOURCE_DIR}/apps/share/templates/*.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  bann_add_plugin(test-${name} EXCLUDE_FROM_ALL ${source})
  set_target_properties(test-${name} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/libraries/${name})
  add_dependencies(test_plugins test-${name})
endforeach()

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
foreach(file ${tests})
  string(REGEX REPLACE "\\.cpp$" "" name ${file})
  string(REPLACE "/" "." name ${name})
  if(file MATCHES "^studies/")
    set(label study)
  elseif(file MATCHES "_slow_test")
    set(label slow)
  else()
    set(label quick)
  endif()
  add_executable(${name} EXCLUDE_FROM_ALL ${file})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE test_helpers bann_commands hwy::hwy)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/apps/engine)
  add_dependencies(${name} bann_program)
  if(file MATCHES "(^|/)plugin_")
    add_dependencies(${name} test_plugins)
  endif()
  add_dependencies(${label}_tests ${name})
  # This level names each case that is skipped, and why.
  add_test(NAME ${name} COMMAND ${name} --log_level=test_suite)
  set_tests_properties(${name} PROPERTIES LABELS ${label})
  if(NOT label STREQUAL study)
    set_tests_properties(${name} PROPERTIES TIMEOUT 900)
  endif()
endforeach()

set(sampler ${PROJECT_SOURCE_DIR}/plugins/samplers/curvature_hmc)
target_include_directories(plugins.samplers.curvature_hmc_slow_test PRIVATE ${sampler})
target_sources(plugins.samplers.curvature_hmc_slow_test PRIVATE
  ${sampler}/node_metric.cpp ${sampler}/windowed_trajectory.cpp)

set(stan ${PROJECT_SOURCE_DIR}/plugins/models/stan)
target_include_directories(plugins.models.stan_slow_test PRIVATE ${stan})
target_sources(plugins.models.stan_slow_test PRIVATE ${stan}/constants.cpp ${stan}/variables.cpp)

bann_add_plugin(faulty core/plugins/faulty.cpp)
set_target_properties(faulty PROPERTIES
  EXCLUDE_FROM_ALL ON LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/faulty)
add_dependencies(core.study_test faulty)

# fuzz/run builds the fuzzer. This only gives clang-tidy its flags.
add_library(fuzzer_flags OBJECT EXCLUDE_FROM_ALL fuzz/data_fuzzer.cpp)
target_link_libraries(fuzzer_flags PRIVATE bann::bann)
target_include_directories(fuzzer_flags PRIVATE ${PROJECT_SOURCE_DIR}/apps/engine)
