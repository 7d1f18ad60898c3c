// Initialisers, annealing schedules and data sources have no distribution to match, only a
// contract.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bann/annealing.hpp"
#include "bann/initialiser.hpp"
#include "check.hpp"
#include "data/load.hpp"

namespace bann::check {
namespace {

constexpr const char* own_randomness = "randomness that does not come from the Rng passed in";

Finding repeated(bool same) {
  return judged(same, same ? "identical" : "different", own_randomness);
}

}  // namespace

void check_initialiser(Subject& subject) {
  const auto start = [&](Target& target) {
    Rng rng = subject.rng("start");
    constexpr std::size_t chains = 4;
    const auto initialiser = subject.registry.create<Initialiser>(subject.settings, target);
    Start found = initialiser->initialise(chains, rng);
    for (std::size_t chain = 0, own = found.positions.empty() ? chains : 0; chain < own; ++chain) {
      if (auto position = initialiser->start_of(chain, rng); !position.empty())
        found.positions.push_back(std::move(position));
    }
    return found;
  };
  for (const Value& problem : subject.problems["cases"].items()) {
    Target target = subject.target(problem);
    subject.line("finite starts: " + problem["name"].text(), [&] {
      const auto positions = start(target).positions;
      const std::size_t finite = std::ranges::count_if(positions, [&](const auto& position) {
        return std::isfinite(target.point_at(position).log_density);
      });
      return judged(finite > 0 && finite == positions.size(),
                    fmt::format("{} of {}", finite, positions.size()),
                    "no start, or one outside the prior's support");
    });
    subject.line("same seed, same starts: " + problem["name"].text(), [&] {
      return repeated(
          std::ranges::equal(start(target).positions, start(target).positions, identical));
    });
  }
}

void check_annealing(Subject& subject) {
  for (const Value& length : subject.problems["warmups"].items()) {
    const std::size_t warmup = length.integer();
    subject.line(fmt::format("cools to 1 in {} iterations", warmup), [&] {
      const auto schedule =
          subject.registry.create<Annealing>(subject.settings, AnnealingContext{warmup});
      bool sound = schedule->temperature(warmup - 1) == 1;
      for (std::size_t iteration = 0; iteration < warmup; ++iteration) {
        const double temperature = schedule->temperature(iteration);
        sound = sound && std::isfinite(temperature) && temperature >= 1;
      }
      return judged(sound,
                    fmt::format("from {:.4g} to {}", schedule->temperature(0),
                                schedule->temperature(warmup - 1)),
                    "a temperature below 1, or not exactly 1 at the last iteration of warm-up");
    });
  }
}

void check_data_source(Subject& subject) {
  const auto read = [&] {
    Rng rng = subject.rng("read");
    return subject.registry.create<DataSource>(subject.settings, NoContext{})->read(rng);
  };
  subject.line("columns", [&] {
    const DataTable table = read();
    return judged(table.target.empty() ||
                      std::ranges::count(table.columns, table.target, &DataColumn::name) == 1,
                  fmt::format("{} columns of {} rows", table.columns.size(), row_count(table)),
                  "a target that is no column");
  });
  subject.line("same seed, same table", [&] {
    return repeated(std::ranges::equal(read().columns, read().columns, identical,
                                       &DataColumn::values, &DataColumn::values));
  });
}

}  // namespace bann::check
