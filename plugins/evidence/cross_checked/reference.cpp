#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bann/support/metric.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/weights.hpp"

namespace bann::evidence {
namespace {

using std::size_t;
using support::add_scaled;
using support::Charts;
using support::Matrix;

Matrix matrix_of(const Positions& rows, size_t count, size_t columns) {
  Matrix matrix(count, columns);
  for (size_t i = 0; i < rows.size(); ++i) std::ranges::copy(rows[i], matrix.row(i).begin());
  return matrix;
}

/// The metric that a gradient sampler would learn, as a covariance.
Matrix learnt_covariance(const Positions& members, const Positions& gradients) {
  const size_t size = members[0].size();
  support::Metric metric(size);
  metric.learn(support::Metric::Form::dense, size, matrix_of(members, members.size(), size),
               matrix_of(gradients, members.size(), size));
  const Matrix identity = Matrix::identity(size);
  Matrix columns(size, size);
  for (size_t k = 0; k < size; ++k) metric.move(1, identity.row(k), columns.row(k));
  Matrix covariance(size, size);
  support::add_gram(1, support::transposed(columns), covariance);
  return covariance;
}

/// Gradients do not show a wall, or a chart's edge. In a direction where the draws spread far less
/// than `spread` does, this takes their word.
void narrow(support::Cholesky& spread, const Positions& members) {
  constexpr double far_less = 0.3;  // the least that chance gives, with five draws a dimension
  const size_t size = spread.size();
  if (members.size() < 5 * size) return;
  support::RunningCovariance whitened(size);
  for (std::vector<double> member : members) {
    spread.solve_lower(member);
    whitened.add(member);
  }
  support::Spectrum spectrum = support::symmetric_spectrum(whitened.covariance());
  Matrix covariance(size, size);
  for (size_t k = 0; k < size; ++k) {
    spread.multiply_lower(spectrum.vectors.row(k));
    const double variance = spectrum.values[k];
    support::add_outer(variance < far_less ? variance : 1, spectrum.vectors.row(k), covariance);
  }
  spread.factor(covariance);
}

}  // namespace

Reference::Reference(const Posterior& posterior, const Positions& draws, const Positions& gradients,
                     size_t charts, Rng& rng)
    : charts_(posterior.blank_charts(draws[0].size())) {
  constexpr int rounds = 8;  // in which charts that begin alike part
  // A short stretch of a chain is likely to be in one mode, with one labelling.
  std::vector<Positions> seeds;
  for (size_t k = 0; k < charts; ++k) {
    const auto rest = std::span(draws).subspan(((2 * k) + 1) * draws.size() / (2 * charts));
    seeds.emplace_back(rest.begin(), rest.begin() + std::min(Charts::fewest_members, rest.size()));
  }
  charts_.add(std::move(seeds), draws, rounds, rng);
  if (charts_.empty()) return;

  std::vector<Positions> members(charts_.size());
  std::vector<Positions> slopes(charts_.size());
  for (size_t i = 0; i < draws.size(); ++i) {
    const support::Choice choice = charts_.choose(draws[i], rng);
    choice.labels.apply(draws[i], members[choice.chart].emplace_back(draws[i].size()));
    if (gradients.empty()) continue;
    choice.labels.apply(gradients[i], slopes[choice.chart].emplace_back(draws[i].size()));
  }
  for (size_t k = 0; k < members.size(); ++k) {
    const bool fitted = fit(members[k], slopes[k], normals_.emplace_back());
    log_shares_.push_back(fitted ? std::log(members[k].size()) : -HUGE_VAL);
  }
  if (empty()) return;
  const double total = support::log_sum_exp(log_shares_);
  for (double& share : log_shares_) share -= total;
}

bool Reference::empty() const { return !std::isfinite(support::log_sum_exp(log_shares_)); }

bool Reference::fit(const Positions& members, const Positions& gradients, Normal& normal) {
  if (members.size() < Charts::fewest_members) return false;
  support::RunningCovariance moments(members[0].size());
  for (const auto& member : members) moments.add(member);
  normal.mean = moments.mean();
  if (!normal.spread.factor(gradients.empty() ? moments.covariance()
                                              : learnt_covariance(members, gradients))) {
    return false;
  }
  narrow(normal.spread, members);
  return std::isfinite(normal.spread.log_determinant());
}

PathEnd Reference::follow(Posterior& posterior, const AnnealedPath& path,
                          const support::Choice& choice, AnnealedPath::Towards towards,
                          std::vector<double> at, Rng& rng) const {
  const Normal& normal = normals_[choice.chart];
  const double log_volume =
      (normal.spread.log_determinant() / 2) + charts_.log_labellings() - log_shares_[choice.chart];
  std::vector<double> position(at.size());
  std::vector<double> work(at.size());
  const auto place = [&](std::span<const double> whitened) {
    work.assign(whitened.begin(), whitened.end());
    normal.spread.multiply_lower(work);
    add_scaled(1, normal.mean, work);
    choice.labels.undo(work, position);
  };
  const support::PathDensity density{
      .log_density =
          [&](std::span<const double> whitened) {
            place(whitened);
            const double log_density = posterior.log_density(position);
            if (!std::isfinite(log_density)) return -HUGE_VAL;
            return log_density + charts_.log_probability(choice, position) + log_volume;
          },
      .gradient =
          [&](std::span<const double> whitened, std::span<double> gradient) {
            if (!posterior.has_gradient()) {  // the normal's stands in
              std::ranges::transform(whitened, gradient.begin(), [](double x) { return -x; });
              return true;
            }
            place(whitened);
            if (!posterior.gradient(position, work, Precision::single)) return false;
            choice.labels.apply(work, gradient);
            normal.spread.multiply_upper(gradient);
            return true;
          }};
  return path.follow(density, towards, at, rng);
}

PathEnd Reference::into(Posterior& posterior, const AnnealedPath& path, Rng& rng) const {
  const support::Choice choice = charts_.any_labelling(support::choose(log_shares_, rng), rng);
  std::vector<double> at(normals_[choice.chart].mean.size());
  rng.normals(at);
  return follow(posterior, path, choice, AnnealedPath::Towards::density, std::move(at), rng);
}

/// No chain passes between a node's mirror images, so Metropolis steps give each its share.
void Reference::reflect(Posterior& posterior, std::vector<double>& draw, Rng& rng) const {
  constexpr int tries = 12;  // most of the images of four nodes
  double log_density = posterior.log_density(draw);
  std::vector<double> image(draw.size());
  for (int attempt = 0; attempt < tries; ++attempt) {
    charts_.any_labelling(0, rng).labels.apply(draw, image);
    const double proposed = posterior.log_density(image);
    if (!rng.accept(proposed - log_density)) continue;
    log_density = proposed;
    std::swap(draw, image);
  }
}

PathEnd Reference::out_of(Posterior& posterior, const AnnealedPath& path, std::vector<double> draw,
                          Rng& rng) const {
  constexpr PathEnd unreachable{.log_weight = HUGE_VAL, .acceptance = 1};
  if (posterior.has_mirror_images()) reflect(posterior, draw, rng);
  const support::Choice choice = charts_.choose(draw, rng);
  if (std::isinf(log_shares_[choice.chart])) return unreachable;
  std::vector<double> at(draw.size());
  choice.labels.apply(draw, at);
  add_scaled(-1, normals_[choice.chart].mean, at);
  normals_[choice.chart].spread.solve_lower(at);
  const PathEnd end =
      follow(posterior, path, choice, AnnealedPath::Towards::normal, std::move(at), rng);
  return std::isfinite(end.log_weight) ? end : unreachable;
}

}  // namespace bann::evidence
