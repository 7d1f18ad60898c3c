#include "command.hpp"

namespace bann::app {

int run_program(const std::vector<std::string>& words) {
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
      words);
}

}  // namespace bann::app
