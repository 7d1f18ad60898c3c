bann_library(engine engine USES bann::prediction PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
set_source_files_properties(engine/data/calendar.cpp PROPERTIES COMPILE_OPTIONS "${BANN_DATE_FLAGS}")
set_source_files_properties(engine/store/version.cpp PROPERTIES
  COMPILE_DEFINITIONS BANN_VERSION="${PROJECT_VERSION}")

# The commit is kept beside the library, not in it, so that a commit alone outdates no run.
add_custom_target(bann_commit ALL
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}
          -DOUTPUT=${PROJECT_BINARY_DIR}/share/bann/commit -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake)

bann_bundle(bann bann::core bann::engine)

# Everything but main() is a library, which the MPI front end and the tests use too.
file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.cpp$")
add_library(bann_commands STATIC ${sources})
target_include_directories(bann_commands PUBLIC cli)
target_link_libraries(bann_commands
  PUBLIC bann::bann fmt::fmt
  PRIVATE Boost::program_options Eigen3::Eigen Threads::Threads)

add_executable(bann_program cli/main.cpp)
set_target_properties(bann_program PROPERTIES OUTPUT_NAME bann)
target_link_libraries(bann_program PRIVATE bann_commands)
add_dependencies(bann_program plugins)

option(BANN_MPI "Build bann-mpi if MPI is installed" ON)
if(BANN_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(BANN_MPI AND MPI_FOUND)
  add_executable(bann-mpi mpi/main.cpp)
  target_link_libraries(bann-mpi PRIVATE bann_commands MPI::MPI_CXX)
  add_dependencies(bann-mpi plugins)
endif()

if(BANN_PYTHON)
  add_subdirectory(python)
endif()
