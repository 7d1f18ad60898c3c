cmake_minimum_required(VERSION 3.25)
project(bann VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Bayesian neural networks for scientific data")

option(BANN_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)
option(BANN_TESTS "Define the tests" ON)
set(BANN_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize")

include(cmake/settings.cmake)
include(cmake/bann_add_plugin.cmake)

find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS filesystem program_options)
find_package(Threads REQUIRED)
find_package(date 3 REQUIRED CONFIG)
find_package(Eigen3 REQUIRED CONFIG)
find_package(fmt 9 REQUIRED CONFIG)
find_package(hwy REQUIRED CONFIG)
find_package(ICU REQUIRED COMPONENTS uc i18n)
find_package(nlohmann_json 3.11 REQUIRED CONFIG)
find_package(tomlplusplus 3.3 REQUIRED CONFIG)

add_subdirectory(core)
add_subdirectory(plugins)
add_subdirectory(apps)
include(cmake/install.cmake)
if(BANN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
