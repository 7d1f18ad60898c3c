#pragma once

#include "command.hpp"

namespace bann::app {

Command init_command();
Command data_command();
Command predict_command();
Command run_command();
Command report_command();
Command export_command();
Command list_command();
Command describe_command();
Command bench_command();
Command bench_floor_command();
Command plugin_new_command();
Command plugin_build_command();
Command plugin_check_command();

}  // namespace bann::app
