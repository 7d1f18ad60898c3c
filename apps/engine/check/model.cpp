// Does a model do what its Layout says?
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "bann/support/linear_algebra.hpp"
#include "check.hpp"

namespace bann::check {
namespace {

using Vector = std::vector<double>;
using Span = std::span<const double>;
constexpr double exact = 1e-9;
constexpr double by_differences = 1e-5;

class ModelCheck {
 public:
  explicit ModelCheck(Subject& subject)
      : subject_(subject),
        rng_(subject.rng("model")),
        data_(dataset_of(made_up_rows(subject.problems, rng_))),
        rows_(data_->train) {}

  void run() {
    if (subject_.line("layout", [&] { return layout(); }) != Finding::Outcome::pass) return;
    if (model_->layout().has_outputs) {
      check_outputs();
    } else {
      check_density();
    }
  }

 private:
  Finding layout() {
    model_ = subject_.registry.create<Model>(subject_.settings, *data_);
    const bool provides = model_->provide_outputs(model_->layout().outputs);
    const Layout& layout = model_->layout();
    if (!provides || (layout.outputs > 1 && layout.linear > 0)) {
      return judged(false, fmt::format("{} outputs", layout.outputs),
                    "provide_outputs() refuses them, or there are several and a linear block");
    }
    const std::size_t size = layout.size();
    const auto paired = [&](const Vector& a, const Vector& b) {
      return a.size() == b.size() && (a.empty() || a.size() == size);
    };
    bool sound = size > 0 && layout.linear <= size && paired(layout.lower, layout.upper) &&
                 paired(layout.known_mean, layout.known_variance) &&
                 std::ranges::equal(layout.lower, layout.upper, std::less());
    for (const Node& node : layout.nodes) {
      for (const std::size_t index : node.incoming) sound = sound && index < size;
      for (const std::size_t index : node.outgoing) sound = sound && index < size;
    }
    return judged(sound, fmt::format("{} parameters", size),
                  "no parameters, a list without one entry for each, or bounds in the wrong order");
  }

  /// A line for the largest error at some random parameters, if the model claims the ability.
  void at_points(const std::string& title, bool claimed, double tolerance, const std::string& cause,
                 const std::function<double(const Vector&)>& error) {
    subject_.line(title, [&] {
      if (!claimed) return skipped("the model does not declare this");
      const Layout& layout = model_->layout();
      double worst = 0;
      for (int point = 0; point < 5; ++point) {
        Vector at(layout.size());
        for (std::size_t i = 0; i < at.size(); ++i) {
          const bool bounded =
              !layout.lower.empty() && std::isfinite(layout.upper[i] - layout.lower[i]);
          at[i] = bounded ? rng_.uniform(layout.lower[i], layout.upper[i]) : 0.5 * rng_.normal();
          if (!bounded && !layout.lower.empty()) {
            if (at[i] < layout.lower[i]) at[i] = layout.lower[i] + rng_.uniform();
            if (at[i] > layout.upper[i]) at[i] = layout.upper[i] - rng_.uniform();
          }
        }
        worst = std::max(worst, error(at));
      }
      return within(worst, tolerance, cause);
    });
  }

  // Results start as NaN, so that a model that adds to them, or leaves some unset, is found.
  static Vector unset(std::size_t size) { return Vector(size, NAN); }

  Vector predict(Span at, const Rows& rows) {
    Vector outputs = unset(model_->layout().outputs * rows.size());
    model_->predict(at, rows, outputs);
    return outputs;
  }

  double squared_error(Span at) {
    Vector errors = predict(at, rows_);
    errors.resize(rows_.size());
    support::add_scaled(-1, rows_.target(), errors);
    const Span scored = Span(errors).subspan(model_->layout().spin_up);
    return support::dot(scored, scored);
  }

  void check_outputs() {
    const Layout& layout = model_->layout();
    at_points(
        "outputs are finite and repeat", true, 0,
        "an output that is not set or is NaN, or state kept from one call to the next",
        [&](const Vector& at) { return relative_error(predict(at, rows_), predict(at, rows_)); });
    at_points(layout.sequential ? "no output sees a later row" : "rows are independent", true,
              exact, "an output depends on other rows: set Layout::sequential if on earlier ones",
              [&](const Vector& at) {
                const std::size_t first = layout.sequential ? 0 : 3;
                const std::size_t count = rows_.size() - 10;
                const Vector whole = predict(at, rows_);
                Vector expected;
                for (std::size_t i = 0; i < whole.size(); ++i) {
                  const std::size_t row = i % rows_.size();
                  if (row >= first && row < first + count) expected.push_back(whole[i]);
                }
                return relative_error(predict(at, rows_.slice(first, count)), expected);
              });
    at_points("no output sees the target", true, 0, "predict() reads rows.target()",
              [&](const Vector& at) {
                Rows other = rows_.slice(0, rows_.size());
                rng_.normals(other.edit_target());
                return relative_error(predict(at, other), predict(at, rows_));
              });
    at_points("squared error", true, exact, "squared_error() disagrees with predict()",
              [&](const Vector& at) {
                const double fused = model_->squared_error(at, rows_, {}, Precision::full);
                return relative_error(std::array{fused}, std::array{squared_error(at)});
              });
    check_derivatives();
    at_points("symmetries of the nodes", !layout.nodes.empty(), exact,
              "Layout::nodes has the wrong indices, or calls a node odd that is not",
              [&](const Vector& at) { return symmetry_error(at); });
  }

  void check_derivatives() {
    const Layout& layout = model_->layout();
    Vector weights(layout.outputs * rows_.size());
    rng_.normals(weights);
    const auto weighted = [&](Span at) { return support::dot(weights, predict(at, rows_)); };
    at_points("gradient", layout.has_gradient, by_differences,
              "backpropagate() has a wrong term, or adds to the gradient and does not overwrite it",
              [&](const Vector& at) {
                Vector gradient = unset(at.size());
                model_->backpropagate(at, rows_, weights, gradient);
                return gradient_error(weighted, at, gradient);
              });
    at_points("gradient of the squared error", layout.has_gradient, by_differences,
              "the gradient in squared_error() or backpropagate() has a wrong term",
              [&](const Vector& at) {
                Vector gradient = unset(at.size());
                model_->squared_error(at, rows_, gradient, Precision::full);
                return gradient_error(
                    [&](Span x) { return model_->squared_error(x, rows_, {}, Precision::full); },
                    at, gradient);
              });
    at_points("Jacobian", layout.has_curvature, by_differences,
              "jacobian() has a wrong term, or is not laid out parameter after parameter",
              [&](const Vector& at) {
                support::Matrix jacobian(at.size(), weights.size());
                std::ranges::fill(jacobian.values, NAN);
                model_->jacobian(at, rows_, jacobian.values);
                Vector gradient(at.size());
                support::multiply(jacobian, weights, gradient);
                return gradient_error(weighted, at, gradient);
              });
    at_points("linear block", layout.linear > 0, exact,
              "the outputs are not basis() times the last Layout::linear parameters",
              [&](const Vector& at) {
                support::Matrix basis(layout.linear, rows_.size());
                model_->basis(at, rows_, basis.values);
                Vector without = at;
                std::ranges::fill(std::span(without).last(layout.linear), 0);
                Vector outputs(rows_.size());
                support::multiply_transposed(basis, Span(at).last(layout.linear), outputs);
                support::add_scaled(1, predict(without, rows_), outputs);
                return relative_error(outputs, predict(at, rows_));
              });
  }

  double symmetry_error(const Vector& at) {
    const std::vector<Node>& nodes = model_->layout().nodes;
    Vector moved = at;
    for (std::size_t j = 0; j < nodes.size(); ++j) {
      const bool swappable = j > 0 && nodes[j - 1].layer == nodes[j].layer;
      for (const auto side : {&Node::incoming, &Node::outgoing}) {
        for (std::size_t k = 0; k < (nodes[j].*side).size(); ++k) {
          double& value = moved[(nodes[j].*side)[k]];
          if (nodes[j].odd) value = -value;
          if (swappable) std::swap(value, moved[(nodes[j - 1].*side).at(k)]);
        }
      }
    }
    return relative_error(predict(moved, rows_), predict(at, rows_));
  }

  void check_density() {
    const Layout& layout = model_->layout();
    at_points("gradient", layout.has_gradient, by_differences,
              "the gradient in log_density() has a wrong term", [&](const Vector& at) {
                Vector gradient = unset(at.size());
                model_->log_density(at, gradient);
                return gradient_error([&](Span x) { return model_->log_density(x, {}); }, at,
                                      gradient);
              });
    subject_.line("normalisation and known moments", [&] {
      if (!layout.normalised && layout.known_mean.empty()) return skipped("it claims neither");
      if (layout.size() > 2) return skipped("quadrature needs 1 or 2 parameters: use --set");
      return within(quadrature_error(), 1e-2,
                    "log_density() lacks a constant (if so, clear Layout::normalised), or a known "
                    "mean or variance is wrong");
    });
  }

  /// The midpoint rule in asinh x, which reaches both narrow necks and long tails.
  double quadrature_error() {
    constexpr std::size_t count = 2200;
    constexpr double scale = 0.02;
    constexpr double step = 2 * 17.0 / count;
    Vector grid(count);
    Vector widths(count);
    for (std::size_t i = 0; i < count; ++i) {
      const double u = (i + 0.5 - (count / 2.0)) * step;
      grid[i] = scale * std::sinh(u);
      widths[i] = scale * std::cosh(u) * step;
    }
    const Layout& layout = model_->layout();
    const std::size_t size = layout.size();
    Vector found(1 + (2 * layout.known_mean.size()));
    for (std::size_t cell = 0; cell < (size == 1 ? count : count * count); ++cell) {
      const std::array at{grid[cell % count], grid[cell / count]};
      const double mass = std::exp(model_->log_density(Span(at).first(size), {})) *
                          widths[cell % count] * (size == 1 ? 1 : widths[cell / count]);
      found[0] += mass;
      for (std::size_t k = 0; k < layout.known_mean.size(); ++k) {
        const double z = (at[k] - layout.known_mean[k]) / std::sqrt(layout.known_variance[k]);
        found[1 + (2 * k)] += mass * (1 + z);
        found[2 + (2 * k)] += mass * z * z;
      }
    }
    const double integral = layout.normalised ? 1 : found[0];
    for (double& moment : found) moment /= integral;
    return 2 * relative_error(found, Vector(found.size(), 1));
  }

  Subject& subject_;
  Rng rng_;
  std::shared_ptr<const Dataset> data_;
  Rows rows_;
  std::unique_ptr<Model> model_;
};

}  // namespace

void check_model(Subject& subject) { ModelCheck(subject).run(); }

}  // namespace bann::check
