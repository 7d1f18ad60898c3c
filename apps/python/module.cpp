// bann._core: the engine's calls. bann/_core.pyi gives their types.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "bann/check.hpp"
#include "bann/error.hpp"
#include "bann/experiment.hpp"
#include "bann/predict.hpp"
#include "bann/report.hpp"
#include "bann/text.hpp"
#include "bann/version.hpp"
#include "command.hpp"
#include "methods.hpp"

namespace bann::python {
namespace {

using namespace nb::literals;
using Words = std::vector<std::string>;

template <class Task>
auto result_of(const Task& task) {
  std::optional<decltype(task())> result;
  interruptibly([&] { result.emplace(task()); });
  return std::move(*result);
}

Experiment read_experiment(const std::string& path, const Words& overrides) {
  return result_of([&] { return Experiment::read(path, overrides); });
}

Experiment make_experiment(nb::handle settings, const std::string& name, const Words& overrides) {
  const Value document = to_value(settings);
  return result_of([&] { return Experiment(document, name, overrides); });
}

/// True if every run has ended. An exception in `on_progress`, as Ctrl-C raises, stops the study
/// cleanly and is then passed on.
bool work(const Experiment& experiment, const std::string& directory, std::size_t threads,
          bool fresh, double time_limit, nb::handle on_progress) {
  std::optional<nb::python_error> raised;
  const auto tell = [&](const Progress& progress) {
    const Gil gil;
    try {
      if (!raised) on_progress(progress.fraction, progress.event);
    } catch (nb::python_error& error) {
      raised.emplace(std::move(error));
    }
  };
  WorkDone done;
  {
    const nb::gil_scoped_release released;
    done = work_on_study(experiment, {.directory = directory,
                                      .threads = threads,
                                      .fresh = fresh,
                                      .time_limit = time_limit,
                                      .on_progress = tell,
                                      .in_process = true,
                                      .should_stop = [&] { return raised.has_value(); }});
  }
  if (raised) throw std::move(*raised);
  return !done.interrupted;
}

/// The headlines and the warnings.
std::pair<Words, Words> gather(const std::string& directory, bool report) {
  return result_of([&] {
    const Study study = gather_study(directory);
    if (report) write_report(study);
    Words warnings;
    for (const auto& [text, runs] : warnings_of(study))
      warnings.push_back(runs.empty() || study.runs.size() == 1 ? text
                                                                : runs[0]->name + ": " + text);
    return std::pair(headlines_of(study), warnings);
  });
}

/// The table as CSV, the warnings, the notes, and the page if a title and units are given for one.
std::tuple<std::string, Words, Words, std::string> predict(
    const std::string& directory, const Words& files, const Words& settings,
    const std::vector<double>& quantiles, const std::vector<double>& thresholds, bool deviation,
    std::size_t steps, std::size_t ahead, const std::string& start, const std::string& member,
    std::size_t paths, const Words& page) {
  PredictOptions options{
      .questions = {.probabilities = quantiles, .thresholds = thresholds, .deviation = deviation},
      .steps = steps,
      .ahead = ahead,
      .from = start,
      .member = member,
      .paths = paths};
  if (!page.empty()) options.page = {page.at(0), page.at(1)};
  return result_of([&] {
    const PredictedRows rows = predict_rows(open_run(directory), {files, settings}, options);
    return std::tuple(csv_text(rows.table), rows.warnings, rows.notes, rows.page);
  });
}

using Finding = std::tuple<std::string, std::string, std::string, std::string>;

/// Whether it passed, the verdict, and each test's title, outcome, figure and likely cause.
std::tuple<bool, std::string, std::vector<Finding>> check(const std::string& kind,
                                                          const std::string& name,
                                                          const Words& settings, std::uint64_t seed,
                                                          std::size_t effort) {
  std::vector<Finding> findings;
  const auto keep = [&](const std::string& test, const CheckFinding& finding) {
    const bool failed = finding.outcome == CheckFinding::Outcome::fail;
    findings.emplace_back(test, finding.word(), finding.figure, failed ? finding.cause : "");
  };
  const CheckVerdict verdict = result_of([&] {
    const Registry registry = Registry::installed();
    return check_method(registry, registry.find(kind_named(kind), name),
                        {.settings = settings, .seed = seed, .effort = effort, .on_finding = keep});
  });
  return {verdict.passed, verdict.text, findings};
}

void bind_errors(nb::module_& module) {
  const nb::exception<InputError> input(module, "InputError", PyExc_ValueError);
  const nb::exception<Refusal> refusal(module, "Refusal", input);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Interrupted&) {
      PyErr_SetNone(PyExc_KeyboardInterrupt);
    }
  });
}

void bind_engine(nb::module_& module) {
  const auto released = nb::call_guard<nb::gil_scoped_release>();
  nb::class_<Experiment>(module, "Experiment")
      .def_static("read", read_experiment, "path"_a, "overrides"_a)
      .def_static("make", make_experiment, "settings"_a, "name"_a, "overrides"_a)
      .def_prop_ro("problems", [](const Experiment& one) { return one.registry().problems(); })
      .def("work", work, "directory"_a, "threads"_a, "fresh"_a, "time_limit"_a, "on_progress"_a);
  module.def("gather", gather, "directory"_a, "report"_a)
      .def("verify_draws", verify_draws, "directory"_a, released)
      .def("predict", predict, "directory"_a, "files"_a, "settings"_a = Words(),
           "quantiles"_a = nb::tuple(), "thresholds"_a = nb::tuple(), "deviation"_a = false,
           "steps"_a = 0, "ahead"_a = 1, "start"_a = "", "member"_a = "", "paths"_a = 0,
           "page"_a = Words())
      .def("check", check, "kind"_a, "name"_a, "settings"_a, "seed"_a, "effort"_a)
      .def("run_program", app::run_program, "words"_a, released)
      .def("version", version)
      .def(
          "toml",
          [](nb::handle value, const std::string& key) { return to_value(value, key).toml(); },
          "value"_a.none(), "key"_a);
}

}  // namespace
}  // namespace bann::python

NB_MODULE(_core, module) {
  using namespace bann::python;
  nb::set_leak_warnings(false);  // a user's module may still hold a point when Python ends
  bind_errors(module);
  bind_engine(module);
  bind_sampling(module);
  host_methods(module);
}
