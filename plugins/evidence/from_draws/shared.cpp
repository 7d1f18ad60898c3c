#include "shared.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bann/plugin.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/weights.hpp"

namespace bann::from_draws {
namespace {

/// Heavy-tailed noise, or a prior that infers its variances, can give even a linear model two.
bool has_one_mode(const Target& target) {
  return target.layout().linear == target.layout().size() && target.noise() &&
         std::ranges::all_of(target.groups(), [](const NormalGroup& group) {
           return group.variance.fixed() && !group.log_scale;
         });
}

std::vector<double> medians(const Draws& draws, std::size_t first) {
  std::vector<double> result;
  std::vector<double> column(draws.count);
  for (std::size_t k = 0; k < draws.names.size(); ++k) {
    for (std::size_t i = 0; i < draws.count; ++i) column[i] = draws[first + i][k];
    result.push_back(support::quantile(column, 0.5));
  }
  return result;
}

}  // namespace

LogMean log_mean(std::span<const double> log_terms, std::size_t chains) {
  const double value = support::log_mean_exp(log_terms);
  if (!std::isfinite(value)) return {{value, NAN}};
  const std::vector<double> shares = support::normalised(log_terms);
  const auto count = static_cast<double>(shares.size());
  const double variance = support::variance(shares);
  const double error = chains == 0 || variance == 0 ? std::sqrt(variance / count)
                                                    : support::standard_error(shares, chains);
  return {{value, error * count}, 1 / support::dot(shares, shares)};
}

double Normal::squared_distance(std::span<const double> x) const {
  std::vector<double> difference(x.begin(), x.end());
  support::add_scaled(-1, mean, difference);
  covariance.solve_lower(difference);
  return support::dot(difference, difference);
}

double Normal::log_density(std::span<const double> x) const {
  return -0.5 * (squared_distance(x) + covariance.log_determinant() +
                 (static_cast<double>(x.size()) * std::log(2 * std::numbers::pi)));
}

void Normal::draw(std::span<double> out, Rng& rng) const {
  rng.normals(out);
  covariance.multiply_lower(out);
  support::add_scaled(1, mean, out);
}

FoldedPosterior::FoldedPosterior(const Run& run)
    : target_(run.target), log_copies_(support::log_symmetries(run.target.layout())) {
  target_.set_integrated(true);
  const std::size_t half = run.positions.count / 2;
  const std::size_t dimension = target_.dimension();
  if (half < 4 || half * run.positions.chains <= dimension) return;

  support::Matrix fitted(half * run.positions.chains, dimension);
  scored = fitted;
  std::vector<double> fitted_log_density;
  for (std::size_t i = 0; i < fitted.rows; ++i) {
    const std::size_t row = ((i / half) * run.positions.count) + (i % half);
    point_ = run.point(row, target_);
    std::ranges::copy(point_.position, fitted.row(i).begin());
    fitted_log_density.push_back(point_.log_density);
    point_ = run.point(row + half, target_);
    std::ranges::copy(point_.position, scored.row(i).begin());
    scored_log_density.push_back(point_.log_density + log_copies_);
  }
  const std::size_t top = std::ranges::max_element(fitted_log_density) - fitted_log_density.begin();
  if (!target_.layout().nodes.empty()) {
    cell_ = support::Alignment::fit(target_.layout(), fitted, top);
    for (std::size_t i = 0; i < fitted.rows; ++i) {
      cell_->align(fitted.row(i));
      cell_->align(scored.row(i));
    }
  }
  best.assign(fitted.row(top).begin(), fitted.row(top).end());

  support::RunningCovariance moments(dimension);
  for (std::size_t i = 0; i < fitted.rows; ++i) moments.add(fitted.row(i));
  support::Cholesky covariance;
  if (covariance.factor(moments.covariance())) normal = Normal{moments.mean(), covariance};
}

double FoldedPosterior::log_density(std::span<const double> position) {
  if (cell_ && !cell_->in_cell(position)) return -INFINITY;
  point_.position.assign(position.begin(), position.end());
  target_.evaluate(point_);
  return point_.log_density + log_copies_;
}

Faults::Faults(const Run& run, bool one_mode) : run_(run) {
  const Layout& layout = run.target.layout();
  if (layout.nodes.empty()) {
    add_unless(one_mode || has_one_mode(run.target),
               "it cannot see a mode that no chain visited (set one_mode if there is no other)");
  } else {
    faults_.emplace_back("a network has distinct modes, and it sees only those the chains visited");
  }
  std::ranges::copy(support::faults_of_draws(run), std::back_inserter(faults_));
}

void Faults::add_unless(bool sound, const std::string& fault) {
  if (!sound) faults_.push_back(fault);
}

void Faults::check_convergence(const support::Matrix& draws) {
  constexpr double largest_rhat = 1.05;  // the customary limits
  constexpr double least_ess = 100;
  const support::Matrix columns = support::transposed(draws);
  for (std::size_t k = 0; k < columns.rows; ++k) {
    const auto found = support::convergence(columns.row(k), run_.positions.chains);
    if (found.rhat < largest_rhat && found.ess_bulk >= least_ess) continue;
    faults_.push_back(fmt::format("the chains have not converged (R-hat {:.2f}, ESS {:.0f})",
                                  found.rhat, found.ess_bulk));
    return;
  }
}

void Faults::check_terms(const LogMean& mean, const std::string& what) {
  constexpr double least_terms = 50;  // fewer do not show the tail that sets the error
  add_unless(mean.effective >= least_terms,
             fmt::format("only {:.0f} of the {} carry the estimate", mean.effective, what));
}

Estimate Faults::conclude(LogMass evidence, const std::string& copies) const {
  constexpr double largest_error = 0.25;  // these means have heavier tails than a bridge's
  const bool symmetric = !run_.target.layout().nodes.empty();
  return support::judged(evidence, faults_,
                         symmetric ? copies : "The model declares no symmetric copies.",
                         largest_error);
}

Option one_mode_option() {
  return Option::flag("one_mode", false,
                      "you know that the posterior has one mode, as is assumed only for a linear "
                      "model with normal noise and a fixed prior; ignored for a network");
}

Option form_option() {
  return Option::text("form", "sound", "the corrected estimator, or that of Kingston's chapter 4")
      .one_of({"sound", "chapter"});
}

TwoForms::TwoForms(const Options& options, const EvidenceContext& context)
    : chapter_(options.text("form") == "chapter"),
      one_mode_(options.flag("one_mode")),
      proposals_(options.count("proposals")) {
  if (!chapter_) return;
  const std::string& sampler = context.sampler["method"].text();
  if (sampler != "adaptive-metropolis") {
    throw Refusal(
        "form = \"chapter\" needs the proposal of adaptive-metropolis, and the sampler is " +
        sampler + ": change the sampler, or use form = \"sound\"");
  }
}

Estimate TwoForms::estimate(const Run& run, Rng& rng) {
  if (chapter_) return chapter_estimate(run, rng);
  FoldedPosterior posterior(run);
  if (!posterior.normal) {
    return {.note = "The draws are too few or too alike to fit a normal to: raise chains.draws."};
  }
  Faults faults(run, one_mode_);
  faults.check_convergence(posterior.scored);
  const LogMass evidence = sound(run, posterior, faults, rng);
  return faults.conclude(evidence, "Symmetric copies are counted.");
}

Estimate TwoForms::chapter_estimate(const Run& run, Rng& rng) const {
  const std::vector<double> recorded = run.statistics.column("lp");
  const std::size_t count = run.positions.count;
  std::vector<LogMass> estimates;
  for (std::size_t c = 0; c < run.positions.chains; ++c) {
    ChapterChain chain{.first = c * count};
    support::Matrix covariance(run.target.dimension(), run.target.dimension());
    const auto stored = run.chains[c].result("proposal_covariance");
    if (stored.size() == covariance.values.size()) {
      std::ranges::copy(stored, covariance.values.begin());
    }
    if (!chain.proposal.covariance.factor(covariance)) {
      return {.note = "The sampler left no proposal that can be factorised."};
    }
    chain.proposal.mean = medians(run.positions, chain.first);
    chain.median_variances = medians(run.variances, chain.first);
    const auto own = std::span(recorded).subspan(chain.first, count);
    chain.log_density.assign(own.begin(), own.end());
    estimates.push_back(as_printed(run, chain, rng));
  }
  const LogMass mean = support::average_chains(estimates);
  return {.log_evidence = std::isfinite(mean.value) ? mean.value : NAN,
          .std_error = mean.error,
          .note =
              "Not reliable: the chapter's form ignores the variances, and rests on a proposal "
              "much narrower than the posterior. Symmetric copies are not counted."};
}

}  // namespace bann::from_draws

BANN_PLUGIN(registry) {
  bann::from_draws::declare_gelfand_dey(registry);
  bann::from_draws::declare_chib_jeliazkov(registry);
  bann::from_draws::declare_harmonic_means(registry);
}
