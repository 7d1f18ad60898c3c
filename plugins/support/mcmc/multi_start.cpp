#include "bann/support/multi_start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "bann/error.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann::support {
namespace {

using std::size_t;
using std::to_string;

std::vector<double> errors(std::span<const double> parameters, RowSelection& selection) {
  const std::span<const double> target = selection.rows().target();
  std::vector<double> result(target.begin(), target.end());
  add_scaled(-1, selection.locations(parameters), result);
  return result;
}

double at(const std::vector<double>& errors, size_t iteration) {
  return errors.empty() ? NAN : errors[iteration];
}

Series trace(std::string label, const std::vector<double>& errors, int colour) {
  Series series{.label = std::move(label), .colour = colour};
  constexpr size_t most_points = 400;  // about a figure's width
  const size_t spacing = errors.size() / most_points + 1;
  for (size_t i = 0; i < errors.size(); i += spacing) {
    series.x.push_back(static_cast<double>(i));
    series.y.push_back(errors[i]);
  }
  return series;
}

Figure traces(const Fit& fit) {
  Panel panel{.x = {.label = "iteration"},
              .y = {.label = "mean squared error", .type = Axis::Type::log},
              .series = {trace("training", fit.training, 0)}};
  if (!fit.validation.empty()) {
    panel.series.push_back(trace("validation", fit.validation, 1));
    panel.series.push_back({.mark = Series::Mark::points,
                            .label = "kept",
                            .x = {static_cast<double>(fit.kept)},
                            .y = {fit.validation[fit.kept]},
                            .colour = -1});
  }
  return {.name = "least-squares",
          .title = "The least-squares fit",
          .caption = "Errors of the fit that the first chain starts from, on the model's scale.",
          .panels = {std::move(panel)}};
}

/// A table of the distinct optima, best first, and the error traces of the `chosen` one.
Findings describe(std::span<const Fit> optima, size_t chosen) {
  Table table{.name = "optima",
              .title = "Distinct least-squares fits, on the model's scale",
              .place = Table::Place::run_file,
              .columns = {"rank", "training_mse", "validation_mse", "iterations", "converged"}};
  for (const Fit& fit : optima) {
    table.rows.push_back({static_cast<double>(table.rows.size() + 1), fit.training[fit.kept],
                          at(fit.validation, fit.kept), static_cast<double>(fit.kept),
                          fit.converged ? "true" : "false"});
  }
  Findings findings;
  findings.tables.push_back(std::move(table));
  findings.figures.push_back(traces(optima[chosen]));
  return findings;
}

/// The place among the optima of the fit that was asked for; past the end if there is none.
size_t wanted(std::span<const Fit> optima, const Options& options) {
  const double least = optima.front().score * (1 + options.real("worse_by"));
  const auto first = std::ranges::lower_bound(optima, least, {}, &Fit::score);
  return static_cast<size_t>(first - optima.begin()) + options.count("rank") - 1;
}

}  // namespace

double mean_square(std::span<const double> values) {
  return dot(values, values) / static_cast<double>(values.size());
}

std::vector<Option> MultiStart::with_shared_options(std::vector<Option> own) {
  own.insert(
      own.end(),
      {
          Option::flag("early_stopping", false, "keep the iteration that validates best"),
          Option::real("holdout", 0.2,
                       "share of the training rows to stop early on, if the data "
                       "have no validation rows")
              .above(0)
              .below(1),
          Option::integer("patience", 20,
                          "iterations without a better validation error before "
                          "stopping early")
              .at_least(1),
          Option::integer("rank", 1, "which distinct fit to return: 1 is the best").at_least(1),
          Option::real("worse_by", 0.0,
                       "to start at a poor optimum: ranks count from the first fit whose error "
                       "exceeds the least by this share")
              .at_least(0),
          Option::real("separation", 0.05,
                       "fits are distinct if their outputs differ by this "
                       "share of the best one's RMSE")
              .at_least(0),
          Option::text("chain_starts", "same",
                       "chains take the same fit, distinct ones from `rank` on, or each the fit "
                       "from its own share of the starts")
              .one_of({"same", "distinct", "own"}),
      });
  return own;
}

MultiStart::MultiStart(const Options& options, Target& target)
    : options_(options), target_(target), stop_early_(options.flag("early_stopping")) {
  if (target.likelihood().support().discrete) {
    throw Refusal("least squares cannot fit classes or counts; use the initialiser adam");
  }
  if (stop_early_ && target.rows().size() < 2) {
    throw Refusal("early stopping needs two training rows");
  }
  for (const OwnParameter& own : target.prior().parameters())
    prior_parameters_.push_back(own.initial);
}

Start MultiStart::initialise(size_t chains, Rng& rng) {
  choose_rows(rng);
  const std::string& sharing = options_.text("chain_starts");
  const size_t starts =
      std::max(options_.has("starts") ? options_.count("starts") : default_starts(),
               sharing == "own" ? chains : 1);
  std::vector<Fit> fits;
  fits.reserve(starts);
  for (size_t start = 0; start < starts; ++start) fits.push_back(search(rng));

  const std::vector<Fit> optima = distinct(fits);
  const size_t rank = wanted(optima, options_) + 1;
  const size_t chosen = std::min(rank, optima.size()) - 1;
  Start result{.fit = optima[chosen].parameters, .findings = describe(optima, chosen)};
  if (sharing == "own") {
    result.positions = best_of_shares(fits, chains);
  } else {
    const size_t end = std::min(optima.size(), chosen + (sharing == "same" ? 1 : chains));
    for (size_t i = chosen; i < end; ++i) result.positions.push_back(optima[i].parameters);
  }

  result.findings.notes.push_back("Least squares found " + to_string(optima.size()) +
                                  " distinct fit(s) from " + to_string(starts) + " start(s).");
  if (sharing == "same" && optima.size() > 1 && chains > 1) {
    result.findings.notes.emplace_back(
        "Every chain starts at the same fit, so R-hat may miss other modes. To look for them, "
        "set init.chain_starts = \"distinct\".");
  }
  if (rank > optima.size()) {
    result.findings.warnings.push_back("The fit of rank " + to_string(rank) +
                                       " was asked for, but only " + to_string(optima.size()) +
                                       " were found, and the worst is used. Raise init.starts.");
  }
  return result;
}

/// Validation rows are the data's own or, to stop early without any, a part of the training rows:
/// the last part, for a sequential model.
void MultiStart::choose_rows(Rng& rng) {
  const Dataset& data = target_.data();
  std::vector<size_t> order(target_.rows().size());
  std::iota(order.begin(), order.end(), target_.layout().spin_up);
  validation_ = {target_.model(), data.all, data.indices(Split::validation)};
  if (stop_early_ && validation_.rows().size() == 0) {
    if (target_.layout().sequential) {
      std::ranges::reverse(order);
    } else {
      order = rng.permutation(order.size());
    }
    const double share = options_.real("holdout") * static_cast<double>(order.size());
    const auto held =
        std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(share), 1, std::ssize(order) - 1);
    validation_ = {target_.model(), data.train, std::span(order).first(held)};
    order.erase(order.begin(), order.begin() + held);
  }
  training_ = {target_.model(), data.train, order};
}

double MultiStart::sum_squares(std::span<const double> parameters, RowSelection& selection,
                               std::span<double> gradient) {
  if (!target_.layout().sequential) {
    return target_.model().squared_error(parameters, selection.rows(), gradient, Precision::full);
  }
  const std::vector<double> values = errors(parameters, selection);
  return dot(values, values);
}

double MultiStart::squared_error(std::span<const double> parameters, std::span<double> gradient) {
  check_interrupt();
  const Layout& layout = target_.layout();
  for (size_t i = 0; i < layout.lower.size(); ++i) {
    if (parameters[i] < layout.lower[i] || parameters[i] > layout.upper[i]) return INFINITY;
  }
  if (!std::isfinite(target_.prior().log_density(parameters, prior_parameters_, {}, {})))
    return INFINITY;
  ++target_.counts().evaluations;
  if (!gradient.empty()) ++target_.counts().gradients;
  const double squares = sum_squares(parameters, training_, gradient);
  return std::isfinite(squares) ? squares : INFINITY;
}

bool MultiStart::record(Fit& fit, std::span<const double> parameters, double squares,
                        double objective) {
  fit.training.push_back(squares / static_cast<double>(training_.rows().size()));
  if (validation_.rows().size() > 0) {
    fit.validation.push_back(sum_squares(parameters, validation_) /
                             static_cast<double>(validation_.rows().size()));
  }
  const size_t iteration = fit.training.size() - 1;
  const double score = stop_early_ ? fit.validation.back() : objective;
  if (fit.parameters.empty() || score < fit.score) {
    fit.parameters.assign(parameters.begin(), parameters.end());
    fit.score = score;
    fit.kept = iteration;
  }
  return !stop_early_ || iteration < fit.kept + options_.count("patience");
}

/// Best first, without repeats. Errors are compared, as a network's symmetries hide equal fits.
std::vector<Fit> MultiStart::distinct(std::vector<Fit> fits) {
  std::ranges::stable_sort(fits, {}, &Fit::score);
  constexpr double rounding = 1e-12;  // so that exact fits are one fit
  const double separation = options_.real("separation");
  const double near = separation * separation * fits[0].training[fits[0].kept] +
                      rounding * mean_square(training_.rows().target());
  std::vector<Fit> optima;
  std::vector<std::vector<double>> seen;
  for (Fit& fit : fits) {
    std::vector<double> own = errors(fit.parameters, training_);
    const auto repeats = [&](std::vector<double> other) {
      add_scaled(-1, own, other);
      return mean_square(other) <= near;
    };
    if (std::ranges::any_of(seen, repeats)) continue;
    seen.push_back(std::move(own));
    optima.push_back(std::move(fit));
  }
  return optima;
}

/// Deals the fits out, as if each chain had searched alone.
std::vector<std::vector<double>> MultiStart::best_of_shares(const std::vector<Fit>& fits,
                                                            size_t chains) {
  std::vector<std::vector<double>> positions;
  for (size_t chain = 0; chain < chains; ++chain) {
    std::vector<Fit> share;
    for (size_t i = chain; i < fits.size(); i += chains) share.push_back(fits[i]);
    share = distinct(std::move(share));
    positions.push_back(share[std::min(wanted(share, options_), share.size() - 1)].parameters);
  }
  return positions;
}

}  // namespace bann::support
