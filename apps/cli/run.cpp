#include "run.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>

#include "bann/error.hpp"
#include "bann/report.hpp"
#include "bann/text.hpp"
#include "terminal.hpp"

namespace bann::app {
namespace {

/// "90", "30s", "1.5m", "2h30m" or "1d", in seconds.
double duration(const Arguments& arguments, const std::string& flag, double fallback) {
  if (!arguments.has(flag)) return fallback;
  const std::map<std::string, double> units{{"", 1},     {"ms", 1e-3}, {"s", 1},    {"m", 60},
                                            {"min", 60}, {"h", 3600},  {"d", 86400}};
  const std::string text = arguments.text(flag);
  double total = 0;
  for (std::string_view rest = text; !rest.empty();) {
    double number = NAN;
    rest.remove_prefix(std::from_chars(rest.data(), rest.data() + rest.size(), number).ptr -
                       rest.data());
    const std::string unit(rest.substr(0, rest.find_first_of("0123456789")));
    rest.remove_prefix(unit.size());
    total += units.contains(unit) ? number * units.at(unit) : NAN;
    if (!std::isfinite(total)) break;
  }
  if (!(total > 0 && std::isfinite(total))) {
    throw InputError(fmt::format("--{} needs a time such as 30s, 10m or 2h, not '{}'", flag, text));
  }
  return total;
}

void read_shard(const std::string& text, StudyOptions& options) {
  const char* end = text.data() + text.size();
  const char* slash = std::from_chars(text.data(), end, options.shard).ptr;
  if (slash == end || *slash != '/' || std::from_chars(slash + 1, end, options.shards).ptr != end ||
      slash + 1 == end || options.shard < 1 || options.shard > options.shards) {
    throw InputError("--shard needs I/N with I from 1 to N, as in 2/8, not '" + text + "'");
  }
  --options.shard;
}

int run(const Arguments& arguments) {
  StudyOptions options = study_options(arguments);
  const Experiment experiment = read_experiment(arguments);
  if (arguments.has("dry-run")) {
    print_plan(experiment);
    return done;
  }
  WorkDone work;
  {
    ProgressMeter meter;
    options.on_progress = [&](const Progress& progress) { meter.show(progress); };
    work = work_on_study(experiment, options);
  }
  if (options.shards == 1) return conclude(options.directory, work);
  fmt::print("Shard {}/{}: {} runs done, {} done before, {} failed. {}\n", options.shard + 1,
             options.shards, work.done, work.skipped, work.failed,
             work.interrupted
                 ? "It was stopped: run the same command again to go on."
                 : "When all have ended: bann report " + shell_word(options.directory));
  if (work.interrupted) return interrupted;
  return work.failed > 0 ? failed : done;
}

int report(const Arguments& arguments) {
  const Study study = gather_study(arguments.positional[0]);
  write_report(study, arguments.all("run"));
  print_summary(study);
  return done;
}

int export_run(const Arguments& arguments) {
  export_draws(arguments.positional[0], stdout);
  return done;
}

}  // namespace

StudyOptions study_options(const Arguments& arguments) {
  const std::filesystem::path file(arguments.positional[0]);
  // A stem of dots would name results/ itself, or the folder above it.
  const std::string name =
      file.stem() == "." || file.stem() == ".." ? file.filename() : file.stem();
  StudyOptions options{.directory = arguments.text("out", "results/" + name),
                       .threads = arguments.count("threads", 0),
                       .fresh = arguments.has("fresh"),
                       .time_limit = duration(arguments, "time-limit", 0)};
  options.checkpoint_every = duration(arguments, "checkpoint-every", options.checkpoint_every);
  if (arguments.has("shard")) read_shard(arguments.text("shard"), options);
  return options;
}

Experiment read_experiment(const Arguments& arguments) {
  Experiment experiment = Experiment::read(arguments.positional[0], arguments.all("set"));
  print_remarks(experiment.registry().problems());
  return experiment;
}

void print_plan(const Experiment& experiment) {
  std::vector<std::vector<std::string>> rows{
      {"run", "model", "parameters", "train_rows", "sampler", "chains", "iterations", "memory"}};
  for (const PlannedRun& run : experiment.runs()) {
    const Value& chains = run.settings["chains"];
    const auto iterations =
        chains["warmup"].integer() + (chains["draws"].integer() * chains["thin"].integer());
    rows.push_back({run.name, run.settings["model"]["method"].text(),
                    std::to_string(run.parameters), std::to_string(run.train_rows),
                    run.settings["sampler"]["method"].text(), chains["count"].toml(),
                    std::to_string(iterations),
                    fmt::format("{:.0f} MB", std::ceil(run.memory_bytes / 1e6))});
  }
  fmt::print("{}", aligned(rows));
}

int conclude(const std::string& directory, const WorkDone& work) {
  const Study study = gather_study(directory);
  write_report(study);
  if (work.skipped > 0) {
    fmt::print(stderr, "{} of {} runs were done before.\n", work.skipped, study.runs.size());
  }
  print_summary(study);
  if (work.interrupted) {
    fmt::print(stderr,
               "Stopped. The draws so far are kept: run the same command again, without --fresh, "
               "to go on.\n");
    return interrupted;
  }
  return work.failed > 0 ? failed : done;
}

Command run_command() {
  return {"run",
          "EXPERIMENT",
          "run an experiment, or go on with it",
          {{"out", "DIR", "where the results go (results/NAME)"},
           {"set", "KEY=VALUE", "change a setting, as in --set model.hidden=5; may be repeated"},
           {"threads", "N", "the most cores to use (all)"},
           {"dry-run", "", "check every run and list them"},
           {"fresh", "", "remove the results that bann wrote there, and start again"},
           {"time-limit", "TIME", "stop cleanly after this long, as in 2h"},
           {"checkpoint-every", "TIME", "how often each chain saves its state (30s)"},
           {"shard", "I/N", "run every Nth run from the Ith, as one job of an array"}},
          run};
}

Command report_command() {
  return {"report",
          "DIR",
          "rebuild the tables and the report from what is stored",
          {{"run", "NAME", "draw this run even if the study is large; may be repeated"}},
          report};
}

Command export_command() {
  return {"export", "RUN_DIR", "print a run's draws as CSV", {}, export_run};
}

}  // namespace bann::app
