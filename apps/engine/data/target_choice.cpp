#include "data/target_choice.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "bann/support/censoring.hpp"
#include "bann/support/optimise.hpp"
#include "bann/support/statistics.hpp"
#include "data/candidates.hpp"
#include "data/categories.hpp"
#include "data/scaling.hpp"
#include "data/target_kind.hpp"

namespace bann {
namespace {

using Indices = std::vector<std::size_t>;
using Values = std::vector<double>;

/// The likeliest normal distribution for transformed values, with censored rows scored as such.
struct NormalFit {
  Scale scale;                ///< to its standard normal
  double log_likelihood = 0;  ///< in the values' own units
};

NormalFit normal_fit(const DataColumn& column, const Indices& rows, Scale scale) {
  Values values;
  for (const std::size_t row : rows) values.push_back(column.values[row]);
  standardise(scale, values);
  const auto loss = [&](std::span<const double> at, std::span<double> gradient) {
    const double deviation = std::exp(at[1]);
    double sum = 0;
    std::ranges::fill(gradient, 0.0);
    for (const std::size_t row : rows) {
      const double z = (scale.to_model(column.values[row]) - at[0]) / deviation;
      const support::NormalUpdate update(z, column.censoring[row]);
      const double measured = column.censoring[row] == 0 ? 1 : 0;
      sum -= update.log_likelihood + (measured * (scale.log_jacobian(column.values[row]) - at[1]));
      if (gradient.empty()) continue;
      gradient[0] -= update.mean / deviation;
      gradient[1] += measured - (update.mean * z);
    }
    return sum;
  };
  constexpr std::size_t most_steps = 30;  // ample for two parameters
  std::size_t steps = 0;
  const support::Iterate best =
      support::minimise_lbfgs(loss, {0, 0}, 2, [&](const auto&) { return ++steps < most_steps; });
  scale.centre += best.position[0] * scale.spread;
  scale.spread *= std::exp(best.position[1]);
  return {scale, -best.value};
}

/// Limits hide the tail that shows a skew. What is too small to detect is seldom below zero, so a
/// positive target gets a logarithm or a root unless a normal fits far better.
Scale censored_scale(const DataColumn& column, const Indices& rows) {
  constexpr double decisive = 10;  // in log likelihood
  NormalFit best = normal_fit(column, rows, {});
  if (std::ranges::any_of(column.values, [](double y) { return y <= 0; })) return best.scale;
  if (std::ranges::count(column.censoring, -1) > 0) best.log_likelihood -= decisive;
  for (const double power : {0.5, 0.0}) {
    const NormalFit fit = normal_fit(column, rows, {.transformed = true, .power = power});
    if (fit.log_likelihood > best.log_likelihood) best = fit;
  }
  return best.scale;
}

/// Whether the means of successive blocks of rows rise or fall beyond chance. Blocks are used
/// since neighbouring rows are alike.
bool drifts(const Values& values, const Indices& rows) {
  constexpr std::size_t blocks = 10;
  constexpr double level = 0.995;  // on one side
  if (rows.size() < blocks) return false;
  support::RunningCovariance moments(2);
  for (std::size_t b = 0; b < blocks; ++b) {
    Values own;
    for (std::size_t i = b * rows.size() / blocks; i < (b + 1) * rows.size() / blocks; ++i) {
      own.push_back(values[rows[i]]);
    }
    moments.add(Values{static_cast<double>(b), support::mean(own)});
  }
  const support::Matrix c = moments.covariance();
  const double explained = c(0, 1) * c(0, 1) / (c(0, 0) * c(1, 1));
  return std::sqrt((blocks - 2) * explained / (1 - explained)) >
         support::student_t_quantile(level, blocks - 2);
}

/// Whether each value of one goes with one value of the other, and no other.
bool in_step(const Values& first, const Values& second, const Indices& rows) {
  std::set<std::pair<double, double>> pairs;
  std::set<double> firsts;
  std::set<double> seconds;
  for (const std::size_t row : rows) {
    if (std::isnan(first[row] + second[row])) continue;
    pairs.emplace(first[row], second[row]);
    firsts.insert(first[row]);
    seconds.insert(second[row]);
  }
  return pairs.size() > 1 && pairs.size() == firsts.size() && pairs.size() == seconds.size();
}

/// By an analysis of variance, at a level strict enough for errors that persist.
bool groups_differ(const Values& groups, const Values& y, const Indices& rows) {
  constexpr double level = 0.9999;
  std::map<double, Values> members;
  Values all;
  for (const std::size_t row : rows) {
    if (!std::isnan(groups[row])) members[groups[row]].push_back(all.emplace_back(y[row]));
  }
  const double mean = support::mean(all);
  double between = 0;
  for (const auto& [group, values] : members) {
    between += values.size() * std::pow(support::mean(values) - mean, 2);
  }
  return between / support::variance(all) >
         support::chi_squared_quantile(level, members.size() - 1.0);
}

/// With no figure for its worth.
void add_input(const std::string& entry, InputChoice& choice) {
  const auto has = [&](const auto& variable) {
    return std::ranges::count(variable.inputs, entry) > 0;
  };
  if (choice.variables.empty()) {
    choice.inputs.push_back(entry);
  } else if (std::ranges::none_of(choice.variables, has)) {
    choice.variables.push_back({{entry}, NAN});
  }
}

class Choice {
 public:
  Choice(const Frame& frame, std::size_t target, TargetKind kind, ProposalOptions options,
         Indices rows)
      : frame_(frame),
        target_(target),
        own_(frame.columns[target]),
        kind_(kind),
        options_(std::move(options)),
        rows_(std::move(rows)) {
    std::erase_if(rows_, [&](std::size_t row) { return std::isnan(own_.values[row]); });
  }

  InputChoice make() && {
    find_categories();
    const bool many_classes = kind_ == TargetKind::classes && own_.labels.size() > 2;
    // A line through the numbers of several classes can judge no input.
    const bool listed = frame_.is_series() ? many_classes : !categories_.empty();
    const bool censored = is_censored(own_) && rows_.size() > 2;
    const Scale scale = censored ? censored_scale(own_, rows_) : Scale();
    InputChoice choice;
    if (listed) {
      choice = every_column();
    } else if (censored && frame_.is_series()) {
      choice = of_censored_series(scale);
    } else {
      choice = choose_inputs(frame_, target_, options_, rows_);
    }
    choice.remarks.insert(choice.remarks.end(), remarks_.begin(), remarks_.end());
    for (const std::string& entry : categories_) add_input(entry, choice);
    if (kind_ != TargetKind::continuous) choice.transforms.erase(own_.name);
    if (scale.transformed)
      choice.transforms[own_.name] = {.transformed = true, .power = scale.power};
    return choice;
  }

 private:
  /// Takes them out of the columns of numbers, and the classes under other names too.
  void find_categories() {
    for (std::size_t c = 0; c < frame_.columns.size(); ++c) {
      const DataColumn& column = frame_.columns[c];
      if (c == target_ || column.date_part || column.index ||
          frame_.source_of(c).match != Frame::Match::exact ||
          std::ranges::count(options_.exclude, column.name) > 0 ||
          std::ranges::count(frame_.columns, column.name, &DataColumn::name) > 1)
        continue;
      const bool text = holds_labels(column);
      const bool category = is_category(frame_, c, rows_);
      if (text && !category) {
        remarks_.push_back(
            "'" + column.name +
            "' is left out: it is no category, but names or flags its rows, or has many gaps.");
      }
      if (!category && (text || column.values.empty() || kind_ != TargetKind::classes)) continue;
      const Values values = text ? categories_of(frame_, c).places : column.values;
      if (kind_ == TargetKind::classes && in_step(values, own_.values, rows_)) {
        remarks_.push_back("'" + column.name +
                           "' is left out: it is the target's classes under other names.");
        options_.exclude.push_back(column.name);
      } else if (category) {
        options_.exclude.push_back(column.name);
        if (!frame_.is_series() || groups_differ(values, own_.values, rows_))
          categories_.push_back(text ? column.name : "category(" + column.name + ")");
      }
    }
  }

  /// Inputs are judged by least squares, so each censored value stands at its expected score.
  InputChoice of_censored_series(const Scale& scale) const {
    Frame frame = frame_;
    Values& values = frame.columns[target_].values;
    for (std::size_t row = 0; row < values.size(); ++row) {
      values[row] = support::NormalUpdate(scale.to_model(values[row]), own_.censoring[row]).mean;
    }
    InputChoice choice = choose_inputs(frame, target_, options_, rows_);
    choice.transforms.erase(own_.name);
    // A target's past usually carries its slow level, but as an input it is only its limits.
    const std::vector<Candidate> of_date = Candidates(frame, rows_, options_.lead).of_date();
    if (std::ranges::count(of_date, "trend", &Candidate::variable) > 0 && drifts(values, rows_))
      add_input("trend", choice);
    return choice;
  }

  InputChoice every_column() const {
    InputChoice choice;
    for (const std::size_t c :
         eligible_columns(frame_, target_, options_.exclude, rows_, choice.remarks)) {
      choice.inputs.push_back(frame_.columns[c].name);
    }
    if (frame_.is_series() && !options_.simulate)
      choice.inputs.push_back(own_.name + (options_.lead > 0 ? "" : "[t-1]"));
    return choice;
  }

  const Frame& frame_;
  std::size_t target_;
  const DataColumn& own_;
  TargetKind kind_;
  ProposalOptions options_;
  Indices rows_;
  std::vector<std::string> categories_;  ///< as entries of `inputs`
  std::vector<std::string> remarks_;
};

void add_new(const std::vector<std::string>& more, std::vector<std::string>& texts) {
  for (const std::string& text : more) {
    if (std::ranges::count(texts, text) == 0) texts.push_back(text);
  }
}

}  // namespace

InputChoice choose_for_targets(const Frame& frame, std::span<const std::size_t> targets,
                               TargetKind kind, ProposalOptions options, const Indices& rows) {
  if (targets.size() == 1) return Choice(frame, targets.front(), kind, options, rows).make();
  for (const std::size_t c : targets) options.exclude.push_back(frame.columns[c].name);
  InputChoice all;
  for (const std::size_t target : targets) {
    const InputChoice own = Choice(frame, target, kind, options, rows).make();
    for (const InputChoice::Variable& variable : own.variables)
      add_new(variable.inputs, all.inputs);
    add_new(own.inputs, all.inputs);
    add_new(own.remarks, all.remarks);
    all.transforms.insert(own.transforms.begin(), own.transforms.end());
  }
  // What gives one target away may still be proposed for another.
  std::erase_if(all.inputs, [&](const std::string& input) {
    return std::ranges::any_of(all.remarks, [&](const std::string& remark) {
      return remark.starts_with("'" + input + "' is left out");
    });
  });
  return all;
}

}  // namespace bann
