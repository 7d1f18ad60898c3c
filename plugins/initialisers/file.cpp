// Starts the chains at parameters read from a file.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bann/data_source.hpp"
#include "bann/initialiser.hpp"
#include "bann/plugin.hpp"

namespace {

using namespace bann;

class FromFile : public Initialiser {
 public:
  FromFile(const Options& options, Target& target) {
    const Value settings = Value::table()
                               .set("method", "delimited")
                               .set("file", options.value("file"))
                               .set("date", Value::list());
    Rng unused;
    const DataTable table = target.registry().create<DataSource>(settings, {})->read(unused);
    const std::vector<std::string> names = target.layout().names();
    const bool named = table.reading.has("header_names");
    if (!named && table.columns.size() != names.size()) {
      throw InputError(fmt::format(
          "{}:{}: {} values where {} are needed; give a whole set of parameters on each line",
          table.source, table.lines.front(), table.columns.size(), names.size()));
    }
    rows_.resize(table.lines.size());
    for (std::size_t p = 0; p < names.size(); ++p) {
      const auto column = named ? std::ranges::find(table.columns, names[p], &DataColumn::name)
                                : table.columns.begin() + p;
      if (column == table.columns.end()) {
        throw InputError(
            fmt::format("{}: there is no column '{}'; use the names that `bann export` writes",
                        table.source, names[p]));
      }
      if (!column->problem.empty() && !column->doubtful) throw InputError(column->problem);
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        if (std::isnan(rows_[i].emplace_back(column->values[i]))) {
          throw InputError(fmt::format("{}:{}: '{}' is missing; give every parameter", table.source,
                                       table.lines[i], names[p]));
        }
      }
    }
  }

  Start initialise(std::size_t chains, Rng& /*rng*/) override {
    // Spread through the file: in an export, that is the last draw of each chain.
    Start start;
    for (std::size_t chain = 1; chain <= chains; ++chain) {
      start.positions.push_back(rows_[((chain * rows_.size()) - 1) / chains]);
    }
    if (rows_.size() == 1) start.fit = rows_[0];
    return start;
  }

 private:
  std::vector<std::vector<double>> rows_;
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<FromFile>({
      .name = "file",
      .summary = "the chains start at parameters read from a file",
      .details = "One set of the model's parameters on each line, on the model's scale: bare "
                 "numbers in order, or CSV with the names that `bann export` writes. The chains "
                 "take rows spread evenly through the file.",
      .options = {Option::path("file", {}, "the file of parameters").required()},
  });
}
