#include "command.hpp"

int main(int argc, char** argv) {
  using namespace bann::app;
  return dispatch(
      {
          init_command(),
          data_command(),
          run_command(),
          report_command(),
          predict_command(),
          export_command(),
          list_command(),
          describe_command(),
          bench_floor_command(),
          bench_gradient_command(),
          bench_command(),
          plugin_new_command(),
          plugin_build_command(),
          plugin_check_command(),
      },
      {argv + 1, argv + argc});
}
