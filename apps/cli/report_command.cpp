// bann report
#include <fmt/format.h>

#include <algorithm>

#include "bann/error.hpp"
#include "bann/experiment.hpp"
#include "commands.hpp"
#include "report/report.hpp"
#include "run.hpp"

namespace bann::app {
namespace {

int report(const Arguments& arguments) {
  const Study study = gather_study(arguments.positional[0]);
  std::vector<std::string> names;
  names.reserve(study.runs.size());
  for (const StoredRun& run : study.runs) names.push_back(run.name);
  const std::vector<std::string> wanted = arguments.all("run");
  for (const std::string& name : wanted) {
    if (std::ranges::count(names, name) == 0) {
      throw InputError(
          fmt::format("--run: {} has no run '{}'{}", study.directory, name, suggest(name, names)));
    }
  }
  write_report(study, wanted);
  print_summary(study);
  return done;
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .usage = "DIR",
          .summary = "rebuild the tables and the report from what is stored",
          .flags = {{"run", "NAME", "draw this run even if the study is large; may be repeated"}},
          .run = report};
}

}  // namespace bann::app
