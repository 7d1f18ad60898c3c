// Reading a stored run.
#include "store/record.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "bann/error.hpp"
#include "bann/experiment.hpp"
#include "bann/text.hpp"
#include "runner/selected_run.hpp"

namespace bann {
namespace {

template <class Use>
void for_each_row(const std::string& folder, const RunRecord& record, std::size_t chain,
                  std::size_t draws, Use use) {
  const std::size_t width = record.format.columns.size();
  const std::size_t length = record.format.chunk_length;
  std::vector<double> rows;
  for (std::size_t draw = 0; draw < draws; ++draw) {
    if (draw % length == 0) {
      rows =
          read_chunk(store_path(folder), record.format, chain, record.chains[chain], draw / length);
    }
    use(draw, std::span<const double>(rows).subspan(draw % length * width, width));
  }
}

/// A results folder with one run stands for that run.
std::pair<std::string, RunRecord> find_run(const std::string& directory) {
  namespace fs = std::filesystem;
  if (auto record = read_record(directory)) return {directory, std::move(*record)};
  std::vector<std::string> runs;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(directory + "/runs", ignored)) {
    if (fs::exists(record_path(entry.path()))) runs.push_back(entry.path());
  }
  if (runs.size() == 1) return find_run(runs[0]);
  throw InputError(fmt::format("{} is not a run's folder; name one such as {}", directory,
                               runs.empty() ? "results/NAME/runs/RUN" : std::ranges::min(runs)));
}

std::vector<std::string> warnings_of(const RunRecord& record, std::size_t draws) {
  std::vector<std::string> warnings;
  if (record.status != "done") {
    warnings.push_back(fmt::format(
        "The run is unfinished, with {} of its {} draws a chain, and its chains may not have "
        "converged. Run its experiment again to finish it.",
        draws, record.planned_draws));
  }
  const auto add = [&](const Findings& findings) {
    for (const std::string& text : findings.warnings) {
      const std::string warning = "From the run: " + text;
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    }
  };
  add(record.findings);
  for (const Part* part : all_parts(record)) add(part->findings);
  return warnings;
}

}  // namespace

std::string record_path(const std::string& folder) { return folder + "/run.json"; }
std::string store_path(const std::string& folder) { return folder + "/draws.zarr"; }

std::vector<const Part*> all_parts(const RunRecord& record) {
  std::vector parts{&record.start};
  for (const Part& part : record.parts) parts.push_back(&part);
  return parts;
}

std::string table_path(const std::string& folder, const Table& table) {
  return folder + "/" + file_name(table.name) + ".csv";
}

std::vector<std::string> files_of(const std::string& folder, const Part& part) {
  std::vector<std::string> files;
  for (const Table& table : part.findings.tables) {
    if (table.place == Table::Place::run_file) files.push_back(table_path(folder, table));
  }
  for (const StoredArray& array : part.findings.arrays) {
    files.push_back(array_path(store_path(folder), array));
  }
  return files;
}

void read_draws(const std::string& folder, const RunRecord& record, std::size_t draws, Run& run) {
  name_columns(run, record.format.columns, record.chains.size(), draws);
  for (std::size_t chain = 0; chain < record.chains.size(); ++chain) {
    for_each_row(folder, record, chain, draws,
                 [&](std::size_t /*draw*/, std::span<const double> row) { append_row(run, row); });
  }
  run.fit = record.fit;
  run.changes_model = record.changes_model;
  run.adjusted = record.adjusted;
  run.markov_chain = record.markov_chain;
  run.own_starts = record.starts.empty();
  run.modes = record.modes;
  run.unseen_mass = record.unseen_mass;
}

OpenedRun open_run(const std::string& directory) {
  std::vector<std::string> notes;
  auto [folder, record] = find_run(selected_run(directory, notes));
  // Chains must be of one length, and the first alone may stand for one mode of several.
  const std::size_t draws =
      record.chains.empty() ? 0 : std::ranges::min(record.chains, {}, &ChainExtent::draws).draws;
  if (record.status == "failed") {
    throw InputError(folder + " failed: " + record.message + ". Run its experiment again");
  }
  if (draws == 0) {
    throw InputError(folder + " is unfinished; run its experiment again to finish it");
  }
  auto registry = std::make_shared<Registry>(Registry::installed());
  for (const Value& plugins : record.plugins.items()) registry->load(plugins.text());
  record.data.train = record.data.all =
      Rows(0, record.data.input_names.size(), 1 + record.data.other_targets.size(),
           record.data.recipe.has("censored"));
  OpenedRun opened{
      registry,
      {.target = Target(*registry, record.settings, std::make_shared<Dataset>(record.data)),
       .name = std::filesystem::canonical(folder).filename(),
       .settings = record.settings},
      warnings_of(record, draws),
      std::move(notes)};
  for (const Part& part : record.parts) opened.findings.push_back(part.findings);
  if (opened.run.target.position_names() != record.format.columns.positions) {
    throw InputError(
        folder +
        " has other parameters than its plugins now declare; use the plugins that made it");
  }
  read_draws(folder, record, draws, opened.run);
  return opened;
}

void verify_draws(const std::string& directory) {
  const auto [folder, record] = find_run(directory);
  if (std::ranges::none_of(record.chains,
                           [](const ChainExtent& chain) { return chain.draws > 0; })) {
    throw InputError(folder + " has no draws yet; run its experiment again to go on");
  }
  for (std::size_t chain = 0; chain < record.chains.size(); ++chain) {
    for_each_row(folder, record, chain, record.chains[chain].draws, [](auto... /*row*/) {});
  }
}

void export_draws(const std::string& directory, std::FILE* out) {
  verify_draws(directory);  // A damaged chunk must stop the export before its first line.
  const auto [folder, record] = find_run(directory);
  const Columns& columns = record.format.columns;
  std::string line = ".chain,.iteration,.draw";
  for (const auto& name : columns.positions) line += ',' + csv_field(name);
  for (const auto& name : columns.variances) line += ',' + csv_field(name);
  for (const auto& name : columns.statistics) line += ',' + csv_field(name + "__");
  for (const auto& name : columns.constrained) line += ',' + csv_field(name);
  fmt::print(out, "{}\n", line);
  std::size_t total = 0;
  for (std::size_t chain = 0; chain < record.chains.size(); ++chain) {
    for_each_row(folder, record, chain, record.chains[chain].draws,
                 [&](std::size_t draw, std::span<const double> row) {
                   line = fmt::format("{},{},{}", chain + 1, draw + 1, ++total);
                   for (const double value : row) line += ',' + number_text(value);
                   fmt::print(out, "{}\n", line);
                 });
  }
}

}  // namespace bann
