#include "variables.hpp"

#include <algorithm>
#include <cmath>

namespace bann::importance {
namespace {

using support::add_scaled;
using support::dot;
using support::Matrix;

std::vector<Variable> grouped_inputs(const Dataset& data) {
  const auto& names = data.input_variables.empty() ? data.input_names : data.input_variables;
  std::vector<Variable> variables;
  for (std::size_t k = 0; k < names.size(); ++k) {
    const auto same = std::ranges::find(variables, names[k], &Variable::name);
    (same == variables.end() ? variables.emplace_back(Variable{names[k]}) : *same)
        .inputs.push_back(k);
  }
  return variables;
}

std::size_t leading_input(const Variable& variable, const Rows& rows, const Rows& shuffled,
                          const Matrix& changes) {
  return std::ranges::max(variable.inputs, {}, [&](std::size_t k) {
    std::vector<double> moves(shuffled.input(k).begin(), shuffled.input(k).end());
    add_scaled(-1, rows.input(k), moves);
    double explained = 0;
    for (std::size_t r = 0; r < changes.rows; ++r)
      explained += std::pow(dot(moves, changes.row(r)), 2);
    return explained > 0 ? explained / dot(moves, moves) : 0;
  });
}

}  // namespace

Rows with_inputs_of(const Rows& rows, const Variable& variable, const Rows& source,
                    std::span<const std::size_t> donors) {
  Rows result = rows.slice(0, rows.size());
  for (const std::size_t k : variable.inputs) {
    const std::span<double> values = result.edit_input(k);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = source.input(k)[donors[i % donors.size()]];
  }
  return result;
}

std::vector<Variable> variables_of(const Run& run, const Responses& responses,
                                   std::size_t most_rows, Rng& rng) {
  const Rows& train = run.target.rows();
  // At random, since even spacing could keep time with a week or a day.
  std::vector<std::size_t> chosen = rng.permutation(train.size());
  chosen.resize(std::min(chosen.size(), most_rows));
  const Rows rows = train.select(chosen);
  std::ranges::rotate(chosen, chosen.begin() + 1);
  std::vector<Matrix> unmoved;
  unmoved.reserve(responses.draws());
  for (std::size_t draw = 0; draw < responses.draws(); ++draw)
    unmoved.push_back(responses.of(rows, draw));

  std::vector<Variable> variables = grouped_inputs(run.target.data());
  for (Variable& variable : variables) {
    const Rows shuffled = with_inputs_of(rows, variable, train, chosen);
    Matrix total(responses.names().size(), rows.size());
    for (std::size_t draw = 0; draw < responses.draws(); ++draw) {
      Matrix changes = responses.of(shuffled, draw);
      add_scaled(-1, unmoved[draw].values, changes.values);
      variable.effects.push_back(std::sqrt(dot(changes.values, changes.values) / rows.size()));
      add_scaled(1, changes.values, total.values);
    }
    variable.leading = leading_input(variable, rows, shuffled, total);
  }
  return variables;
}

}  // namespace bann::importance
