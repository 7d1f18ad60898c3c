// Synthetic data whose true function is known: the three sets of Kingston (2006, §4.4), and a
// network of a given size.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "bann/data_source.hpp"
#include "bann/plugin.hpp"

namespace bann {
namespace {

template <class Draw>
void add_inputs(DataTable& table, std::size_t count, std::size_t rows, Draw draw) {
  for (std::size_t k = 0; k < count; ++k) {
    DataColumn column{"x" + std::to_string(table.columns.size() + 1), std::vector<double>(rows)};
    std::ranges::generate(column.values, draw);
    table.inputs.push_back(column.name);
    table.columns.push_back(std::move(column));
  }
}

void add_noisy_target(DataTable& table, double noise, Rng& rng) {
  DataColumn column{table.target, table.truth};
  for (double& value : column.values) value += noise * rng.normal();
  table.columns.push_back(std::move(column));
}

/// Turns the target's normal noise into Student's t.
void widen_tails(DataTable& table, double freedom, Rng& rng) {
  std::vector<double>& y = table.columns.back().values;
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double precision = rng.gamma(freedom / 2) / (freedom / 2);
    y[i] = table.truth[i] + ((y[i] - table.truth[i]) / std::sqrt(precision));
  }
}

/// Of equal size, and numbered from 0.
void cut_into_classes(DataTable& table, std::size_t count) {
  std::vector<double>& y = table.columns.back().values;
  std::vector<double> sorted = y;
  std::ranges::sort(sorted);
  for (double& value : y) {
    const std::size_t below = std::ranges::lower_bound(sorted, value) - sorted.begin();
    const std::size_t place = below * count / y.size();
    value = static_cast<double>(place);
  }
  table.truth.clear();
}

template <bool nonlinear>
class Autoregression : public DataSource {
 public:
  explicit Autoregression(const Options& options)
      : rows_(options.count("rows") + 9), noise_(options.real("noise")) {}

  DataTable read(Rng& rng) override {
    constexpr std::size_t forgotten = 1000;  // steps that lose the memory of the start at zero
    std::vector<double> y(forgotten + rows_);
    std::vector<double> x(y.size());
    std::vector<double> truth(y.size());
    for (std::size_t t = 9; t < y.size(); ++t) {
      truth[t] = (0.3 * y[t - 1]) - (0.6 * y[t - 4]) - (0.5 * y[t - 9]);
      if (nonlinear) {
        x[t] = rng.normal();
        truth[t] += 0.8 * std::cos(2 * x[t]);
      }
      y[t] = truth[t] + (noise_ * rng.normal());
    }
    DataTable table{.target = "y", .inputs = {"y[t-1]", "y[t-4]", "y[t-9]"}};
    table.truth.assign(truth.begin() + forgotten, truth.end());
    if (nonlinear) {
      table.columns.push_back({"x", {x.begin() + forgotten, x.end()}});
      table.inputs.emplace_back("x");
    }
    table.columns.push_back({"y", {y.begin() + forgotten, y.end()}});
    return table;
  }

 private:
  std::size_t rows_;
  double noise_;
};

class Friedman : public DataSource {
 public:
  explicit Friedman(const Options& options)
      : rows_(options.count("rows")),
        irrelevant_(options.count("irrelevant")),
        noise_(options.real("noise")) {}

  DataTable read(Rng& rng) override {
    DataTable table{.target = "y"};
    Rng noise_stream = rng.split();  // so that irrelevant inputs leave the rest as it was
    add_inputs(table, 5 + irrelevant_, rows_, [&] { return rng.uniform(); });
    for (std::size_t i = 0; i < rows_; ++i) {
      const auto x = [&](std::size_t k) { return table.columns[k - 1].values[i]; };
      table.truth.push_back((10 * std::sin(std::numbers::pi * x(1) * x(2))) +
                            (20 * std::pow(x(3) - 0.5, 2)) + (10 * x(4)) + (5 * x(5)));
    }
    add_noisy_target(table, noise_, noise_stream);
    return table;
  }

 private:
  std::size_t rows_;
  std::size_t irrelevant_;
  double noise_;
};

class Teacher : public DataSource {
 public:
  explicit Teacher(const Options& options)
      : rows_(options.count("rows")),
        dimensions_(options.count("dimensions")),
        hidden_(options.count("hidden")),
        classes_(options.has("classes") ? options.count("classes") : 0),
        freedom_(options.has("freedom") ? options.real("freedom") : 0),
        noise_(options.real("noise")) {}

  DataTable read(Rng& rng) override {
    const std::vector<Node> nodes = separated_nodes(rng);
    DataTable table{.target = "y", .truth = std::vector<double>(rows_)};
    add_inputs(table, dimensions_, rows_, [&] { return rng.normal(); });
    for (const Node& node : nodes) {
      for (std::size_t i = 0; i < rows_; ++i) {
        double sum = node.bias;
        for (std::size_t k = 0; k < dimensions_; ++k) {
          sum += node.weights[k] * table.columns[k].values[i];
        }
        table.truth[i] += node.output * std::tanh(sum);
      }
    }
    add_noisy_target(table, noise_, rng);
    if (freedom_ > 0) widen_tails(table, freedom_, rng);
    if (classes_ > 0) cut_into_classes(table, classes_);
    return table;
  }

 private:
  struct Node {
    std::vector<double> weights;
    double bias = 0;
    double output = 0;
  };

  static double dot(const Node& a, const Node& b) {
    return std::inner_product(a.weights.begin(), a.weights.end(), b.weights.begin(), 0.0);
  }

  Node random_node(Rng& rng) const {
    Node node{std::vector<double>(dimensions_)};
    rng.normals(node.weights);
    const double stretch = rng.uniform(1.5, 2.5) / std::sqrt(dot(node, node));
    for (double& weight : node.weights) weight *= stretch;
    node.bias = rng.uniform(-1.5, 1.5);
    node.output = rng.uniform(2, 3) * (rng.uniform() < 0.5 ? -1 : 1);
    return node;
  }

  /// Each node is the candidate whose weights and bias are least parallel to the earlier nodes'.
  std::vector<Node> separated_nodes(Rng& rng) const {
    const auto product = [](const Node& a, const Node& b) { return dot(a, b) + (a.bias * b.bias); };
    std::vector<Node> nodes;
    while (nodes.size() < hidden_) {
      Node best;
      double least = 2;
      for (int candidate = 0; candidate < 50; ++candidate) {
        Node node = random_node(rng);
        double overlap = 0;
        for (const Node& other : nodes) {
          overlap = std::max(overlap, std::abs(product(node, other)) /
                                          std::sqrt(product(node, node) * product(other, other)));
        }
        if (overlap < least) {
          least = overlap;
          best = std::move(node);
        }
      }
      nodes.push_back(std::move(best));
    }
    return nodes;
  }

  std::size_t rows_;
  std::size_t dimensions_;
  std::size_t hidden_;
  std::size_t classes_;
  double freedom_;
  double noise_;
};

std::vector<Option> with_size(int rows, std::vector<Option> options = {}) {
  options.insert(options.begin(),
                 Option::integer("rows", rows, "rows that can be used with the default inputs")
                     .at_least(2)
                     .at_most(1e7));
  options.push_back(Option::real("noise", 1.0, "standard deviation of the noise").above(0));
  return options;
}

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using namespace bann;
  registry.add<Autoregression<false>>({
      .name = "ar9",
      .summary = "A linear autoregression on lags 1, 4 and 9",
      .details = "y[t] = 0.3 y[t-1] - 0.6 y[t-4] - 0.5 y[t-9] + noise (Sharma 2000): data set I "
                 "of Kingston (2006).",
      .options = with_size(700),
  });
  registry.add<Autoregression<true>>({
      .name = "ar9-nonlinear",
      .summary = "The ar9 series with a nonlinear term in an outside input",
      .details = "ar9 plus 0.8 cos(2 x[t]), with x standard normal. A stand-in for data set II of "
                 "Kingston (2006), whose term chapter 4 does not give.",
      .options = with_size(894),
  });
  registry.add<Friedman>({
      .name = "friedman",
      .summary = "Friedman's function of five uniform inputs",
      .details = "y = 10 sin(pi x1 x2) + 20 (x3 - 0.5)^2 + 10 x4 + 5 x5 + noise (Friedman 1991). "
                 "Stands for data set III of Kingston (2006), which has somewhat less variance.",
      .options = with_size(
          1520, {Option::integer("irrelevant", 0, "more inputs, on which y does not depend")
                     .at_least(0)
                     .at_most(1000)}),
  });
  registry.add<Teacher>({
      .name = "teacher",
      .summary = "A random tanh network of known size",
      .details =
          "Inputs are standard normal. A node's weights have a length of 1.5 to 2.5, its "
          "bias lies within 1.5 of zero and its output weight is 2 to 3 in size. Each node "
          "is the one of 50 candidates least parallel to the others, so that all are needed.",
      .options = with_size(
          1000,
          {Option::integer("hidden", 3, "hidden nodes").at_least(1).at_most(1000),
           Option::integer("dimensions", 4, "number of inputs").at_least(1).at_most(1000),
           Option::real("freedom", {}, "makes the noise Student's t, with these degrees of freedom")
               .at_least(1),
           Option::integer("classes", {}, "cuts the target into this many classes of equal size")
               .at_least(2)
               .at_most(100)}),
  });
}
