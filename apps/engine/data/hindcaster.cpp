#include "data/hindcaster.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bann/hindcast.hpp"
#include "data/path_sampler.hpp"

namespace bann {
namespace {

/// A blind path through a row, from the last target before it and as far as its inputs go. It is
/// empty if the row cannot begin one.
Path free_run(const PathSampler& sampler, std::size_t row) {
  const PathInputs& inputs = sampler.inputs();
  if (!inputs.complete(row) || std::isnan(inputs.target(row))) return {};
  std::size_t origin = sampler.earlier(row);
  while (origin != Frame::none && std::isnan(inputs.target(origin))) {
    origin = sampler.earlier(origin);
  }
  if (origin == Frame::none) return {};
  Path path{.rows = {origin}, .blind = true};
  for (std::size_t next = sampler.next(origin); next != Frame::none && inputs.driven(next);
       next = sampler.next(next)) {
    path.rows.push_back(next);
  }
  return path.rows.back() < row ? Path() : path;
}

class FrameHindcaster final : public Hindcaster {
 public:
  FrameHindcaster(Frame frame, std::vector<std::size_t> rows)
      : frame_(std::move(frame)), rows_(std::move(rows)) {}

  Hindcasts hindcast(const Run& run, const HindcastRequest& request) const override {
    const Dataset& data = run.target.data();
    Predictive predictive(run, request.samples);
    if (!predictive.uses_last_error() && Recipe::from(data.recipe).nearest_target_lag() == 0)
      return {};
    Frame frame = frame_;
    const std::size_t last = rows_[request.last];
    frame.keep(0, last + 1);
    const std::size_t first =
        std::max(rows_[request.first], frame.size() - std::min(frame.size(), request.most_steps));
    PathSampler sampler(run, predictive, frame);
    sampler.vary_noise();
    const auto keep = [&](Sampled samples, std::vector<Hindcast>& kept) {
      if (samples.row < first || !std::ranges::binary_search(rows_, samples.row)) return;
      const std::size_t place = place_of(samples.row);
      const double seen = data.target_scale.to_original(sampler.inputs().target(samples.origin));
      kept.push_back({place, std::move(samples).summary(predictive, {}).prediction, seen});
    };

    Hindcasts found{.first = place_of(first)};
    const std::size_t stride = sampler.fed() ? sampler.inputs().stride() : 1;
    std::size_t farthest = 0;
    for (const std::size_t lead : request.leads) {
      if (lead * stride <= std::max(sampler.nearest(), stride)) continue;
      found.leads.push_back({lead * stride});
      farthest = std::max(farthest, lead * stride);
    }
    sampler.follow(sampler.from_every_target(farthest, first), [&](Sampled samples) {
      const auto lead = std::ranges::find(found.leads, samples.step, &Hindcasts::Lead::ahead);
      if (lead != found.leads.end()) keep(std::move(samples), lead->rows);
    });
    for (std::size_t row = first; row <= last; ++row) {
      const Path path = free_run(sampler, row);
      if (path.rows.empty()) continue;
      ++found.starts;
      sampler.follow({path}, [&](Sampled samples) {
        if (samples.row < row) return;
        row = samples.row;
        keep(std::move(samples), found.free);
      });
    }
    return found;
  }

 private:
  std::size_t place_of(std::size_t row) const {
    return std::ranges::lower_bound(rows_, row) - rows_.begin();
  }

  Frame frame_;
  std::vector<std::size_t> rows_;
};

}  // namespace

std::shared_ptr<const Hindcaster> hindcaster_of(Frame frame, const Recipe& recipe,
                                                std::vector<std::size_t> rows) {
  std::size_t values = 0;
  for (DataColumn& column : frame.columns) {
    const auto reads = [&](const Term& term) { return term.reads(column.name); };
    if (column.name != recipe.target && std::ranges::none_of(recipe.terms, reads)) {
      column = {.name = column.name};
    }
    values += column.values.size();
  }
  // Without a lagged target, only correlated errors have a use for it: too few for 80 MB more.
  constexpr std::size_t most_values = 10'000'000;
  if (recipe.nearest_target_lag() == 0 && values > most_values) return nullptr;
  return std::make_shared<FrameHindcaster>(std::move(frame), std::move(rows));
}

}  // namespace bann
