// Diagnostics of one run, on draws made by hand so that the answers are known.
#include <fmt/format.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <functional>
#include <numeric>

#include "bann/diagnostic.hpp"
#include "bann/support/alignment.hpp"
#include "bann/support/convergence.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

using namespace bann;
using boost::test_tools::tolerance;

namespace {

auto fixture(const std::string& name) {
  return test::parse_csv(read_file(test::source_path("tests/fixtures/" + name)));
}

/// The first `count` draws of each of the four stored chains.
std::vector<double> stored_chains(const std::string& name, std::size_t count = 201) {
  static const auto rows = fixture("arviz_chains.csv");
  std::vector<double> draws;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i % 201 < count) draws.push_back(std::stod(rows[i].at(name)));
  }
  return draws;
}

Target network(const std::string& hidden, std::size_t inputs = 2) {
  Rng rng(3);
  Rows rows(30, inputs);
  for (std::size_t k = 0; k <= inputs; ++k) rng.normals(rows.edit_input(k));
  return {test::registry(),
          Value::parse(fmt::format("model = {{ method = 'mlp', hidden = {} }}\n"
                                   "likelihood.method = 'gaussian'\nprior.method = 'gaussian'",
                                   hidden)),
          std::make_shared<Dataset>(Dataset::of(rows))};
}

using Filler = std::function<void(std::size_t draw, std::span<double> position)>;
Run run_of(const Target& target, std::size_t count, const Filler& fill) {
  Run run{.target = target};
  run.positions = {target.position_names(), 4, count,
                   std::vector<double>(4 * count * target.dimension())};
  run.variances = {target.variance_names(), 4, count};
  run.variances.values.assign(4 * count * run.variances.names.size(), 1);
  run.statistics = {{"misfit", "diverging"}, 4, count, std::vector<double>(8 * count)};
  for (std::size_t s = 0; s < 4 * count; ++s) {
    fill(s, std::span(run.positions.values).subspan(s * target.dimension(), target.dimension()));
  }
  return run;
}

Findings diagnose(const Value& method, const Run& run) {
  Rng rng;
  return test::registry().create<Diagnostic>(method, NoContext{})->diagnose(run, rng);
}

double summary(const Findings& findings, const std::string& name) {
  return StoredRun{.summary = findings.summary}.number(name);
}

/// Swaps and negates nodes at random.
void relabel(const Layout& layout, std::span<double> position, Rng& rng) {
  for (const Node& node : layout.nodes) {
    const Node& other = layout.nodes[rng.below(layout.nodes.size())];
    const double sign = rng.below(2) == 0 ? -1 : 1;
    for (const auto weights : {&Node::incoming, &Node::outgoing}) {
      for (std::size_t k = 0; k < (node.*weights).size(); ++k) {
        if (other.layer == node.layer) {
          std::swap(position[(node.*weights)[k]], position[(other.*weights)[k]]);
        }
        position[(node.*weights)[k]] *= sign;
      }
    }
  }
}

/// Three nodes with distinct incoming weights, relabelled in every draw.
Run three_nodes(const std::function<std::vector<double>(Rng&)>& output_weights) {
  const Target target = network("3");
  const Layout& layout = target.layout();
  Rng rng(5);
  return run_of(target, 150, [&](std::size_t, std::span<double> position) {
    const std::vector<double> v = output_weights(rng);
    for (std::size_t j = 0; j < 3; ++j) {
      for (std::size_t k = 0; k < 3; ++k) {
        position[layout.nodes[j].incoming[k]] = (j == k ? 1 : 0) + (0.05 * rng.normal());
      }
      position[layout.nodes[j].outgoing[0]] = v[j];
    }
    relabel(layout, position, rng);
  });
}

}  // namespace

BOOST_AUTO_TEST_CASE(rhat_and_ess_equal_arviz) {
  for (const auto& row : fixture("arviz_values.csv")) {
    BOOST_TEST_CONTEXT(row.at("case") << ", " << row.at("draws") << " draws") {
      const auto draws = stored_chains(row.at("case"), std::stoul(row.at("draws")));
      const auto result = support::convergence(draws, 4);
      for (const auto& [name, value] :
           std::map<std::string, double>{{"rhat", result.rhat},
                                         {"ess_bulk", result.ess_bulk},
                                         {"ess_tail", result.ess_tail},
                                         {"ess_mean", support::ess_mean(draws, 4)},
                                         {"standard_error", support::standard_error(draws, 4)}}) {
        BOOST_TEST(value == std::stod(row.at(name)), tolerance(1e-9));
      }
    }
  }
  BOOST_TEST(std::isnan(support::convergence(std::vector<double>(40, 0.1), 4).ess_bulk));
  BOOST_TEST(std::isnan(support::convergence(stored_chains("slow", 3), 4).rhat));
}

BOOST_AUTO_TEST_CASE(convergence_is_judged_on_outputs_and_told_in_words) {
  Run run = three_nodes([](Rng& rng) { return std::vector{1 + (0.1 * rng.normal()), 2.0, 3.0}; });
  Findings findings = diagnose("convergence", run);
  BOOST_TEST(findings.warnings.empty());
  BOOST_TEST(summary(findings, "ess_median") == 600, tolerance(0.25));

  const std::size_t size = run.target.dimension();
  for (std::size_t s = 0; s < 150; ++s) run.positions.values[(s * size) + size - 1] += 5;
  findings = diagnose("convergence", run);
  BOOST_TEST(summary(findings, "rhat_max") > 1.3);
  BOOST_TEST(test::contains(findings.warnings.at(0), "have not converged"));

  std::ranges::fill(run.positions.values, 0.5);
  BOOST_TEST(test::contains(diagnose("convergence", run).warnings.at(0), "never moved"));
}

BOOST_AUTO_TEST_CASE(convergence_covers_the_noise) {
  Run run = three_nodes([](Rng& rng) { return std::vector{1 + (0.1 * rng.normal()), 2.0, 3.0}; });
  Rng rng;
  const std::size_t width = run.variances.names.size();
  for (std::size_t s = 0; s < 600; ++s) {
    run.variances.values[(s * width) + width - 1] = (s < 150 ? 2 : 1) + (0.1 * rng.normal());
  }
  const Findings findings = diagnose("convergence", run);
  BOOST_TEST(summary(findings, "rhat_max") > 1.3);
  BOOST_TEST(summary(findings, "ess_median") == 600, tolerance(0.25));
  BOOST_TEST(test::contains(findings.warnings.at(0), "disagree about the noise"));
  BOOST_TEST(!test::contains(findings.warnings.at(0), "anneal"));
}

BOOST_AUTO_TEST_CASE(limits_are_judged_by_the_tails) {
  // Independent draws, but each chain visits the upper tail in one long stay.
  Rng rng;
  const Run run = run_of(network("1"), 1000, [&](std::size_t s, std::span<double> position) {
    position.back() = rng.uniform() + (s % 1000 >= 475 && s % 1000 < 525 ? 1 : 0);
  });
  const Findings findings = diagnose(Value::parse("method = 'convergence'\nmin_ess = 300"), run);
  BOOST_TEST(summary(findings, "ess_min") > 300);
  BOOST_TEST(summary(findings, "ess_tail_min") < 300);
  BOOST_TEST(test::contains(findings.warnings.at(0), "in the tails"));
}

BOOST_AUTO_TEST_CASE(divergences_are_a_warning_if_they_gather_or_are_common) {
  const auto with = [](const std::function<bool(std::size_t, double)>& diverges) {
    Rng rng;
    Run run = run_of(network("1"), 250,
                     [&](std::size_t, std::span<double> at) { at.back() = rng.normal(); });
    for (std::size_t s = 0; s < 1000; ++s) {
      run.statistics.values[(2 * s) + 1] = diverges(s, run.positions[s].back()) ? 1 : 0;
    }
    return diagnose("convergence", run);
  };
  const Findings scattered = with([](std::size_t s, double) { return s % 50 == 0; });
  BOOST_TEST(scattered.warnings.empty());
  BOOST_TEST(test::contains(scattered.notes.at(0), "20 of 1000 draws"));
  BOOST_TEST(test::contains(with([](std::size_t, double x) { return x < -2.3; }).warnings.at(0),
                            "one edge"));
  BOOST_TEST(test::contains(with([](std::size_t s, double) { return s % 5 == 0; }).warnings.at(0),
                            "200 of 1000 draws"));
}

BOOST_AUTO_TEST_CASE(assignment_equals_brute_force) {
  Rng rng;
  for (std::size_t trial = 0; trial < 60; ++trial) {
    support::Matrix cost(1 + (trial % 6), 1 + (trial % 6));
    for (double& value : cost.values) value = trial < 30 ? rng.normal() : rng.below(3);
    const auto total = [&](const std::vector<std::size_t>& columns) {
      double sum = 0;
      for (std::size_t i = 0; i < cost.rows; ++i) sum += cost(i, columns[i]);
      return sum;
    };
    std::vector<std::size_t> order(cost.rows);
    std::iota(order.begin(), order.end(), 0);
    const std::vector<std::size_t> found = support::solve_assignment(cost);
    BOOST_TEST(std::ranges::is_permutation(found, order));
    double least = total(order);
    while (std::ranges::next_permutation(order).found) least = std::min(least, total(order));
    BOOST_TEST(total(found) == least, tolerance(1e-12));
  }
}

BOOST_AUTO_TEST_CASE(every_copy_aligns_to_one_point_with_the_same_outputs) {
  Rng rng;
  for (const char* hidden : {"4", "[3, 2]"}) {
    Target target = network(hidden);
    std::vector<double> reference(target.dimension());
    std::vector<double> position(target.dimension());
    rng.normals(reference);
    rng.normals(position);
    const support::Alignment alignment(target.layout().nodes, {reference});
    std::vector<double> aligned = position;
    alignment.align(aligned);
    BOOST_TEST(alignment.in_cell(aligned));
    BOOST_TEST(target.point_at(aligned).misfit == target.point_at(position).misfit,
               tolerance(1e-12));
    for (int copy = 0; copy < 20; ++copy) {
      relabel(target.layout(), position, rng);
      alignment.align(position);
      BOOST_TEST(position == aligned);
    }
  }
  BOOST_TEST(support::log_symmetries(network("6").layout()) == std::log(64 * 720),
             tolerance(1e-12));
}

BOOST_AUTO_TEST_CASE(pruning_tells_needed_surplus_and_shared_nodes_apart) {
  const auto prunable = [](double second, double third, double shared, double spread = 0.1) {
    return summary(diagnose("pruning", three_nodes([&](Rng& rng) {
                              const double swing = shared * rng.normal();
                              return std::vector{2 + (0.1 * rng.normal()),
                                                 second + swing + (spread * rng.normal()),
                                                 third - swing + (spread * rng.normal())};
                            })),
                   "prunable_nodes");
  };
  BOOST_TEST(prunable(1, -0.3, 0) == 0);  // three deviations from zero
  BOOST_TEST(prunable(1, 0.1, 0) == 1);   // one
  BOOST_TEST(prunable(0, 0.05, 0) == 2);
  BOOST_TEST(prunable(0.1, 0.1, 1, 0.02) == 1);  // each reaches zero, but their sum is 0.2
  BOOST_TEST(prunable(0, 0, 1, 0.02) == 2);

  // Two nodes whose weights vary over orders of magnitude, but never vanish together.
  const Run ring = three_nodes([](Rng& rng) {
    const double radius = 1 + std::exp(2 * rng.normal());
    const double angle = rng.uniform(0, 6.2832);
    return std::vector{2.0, radius * std::cos(angle), radius * std::sin(angle)};
  });
  BOOST_TEST(summary(diagnose("pruning", ring), "prunable_nodes") == 1);

  // The region of a weight with two modes has a gap at zero, though its interval does not.
  const Run split = three_nodes([](Rng& rng) {
    return std::vector{2.0, 1.0, (rng.below(2) == 0 ? -1 : 1) + (0.1 * rng.normal())};
  });
  BOOST_TEST(summary(diagnose("pruning", split), "prunable_nodes") == 0);
}

BOOST_AUTO_TEST_CASE(importance_follows_its_formulas) {
  const Target target = network("2");
  const std::vector<Node>& nodes = target.layout().nodes;
  const std::vector<std::vector<double>> w{{1, -2}, {0.5, 0.5}};
  const std::vector<double> v{1, -3};
  const Run run = run_of(target, 2, [&](std::size_t, std::span<double> position) {
    for (std::size_t j = 0; j < 2; ++j) {
      for (std::size_t i = 0; i < 2; ++i) position[nodes[j].incoming[i]] = w[j][i];
      position[nodes[j].outgoing[0]] = v[j];
    }
  });
  std::vector<double> squares(2);
  for (std::size_t r = 0; r < target.rows().size(); ++r) {
    for (std::size_t i = 0; i < 2; ++i) {
      double slope = 0;
      for (std::size_t j = 0; j < 2; ++j) {
        const double sum =
            (w[j][0] * target.rows().input(0)[r]) + (w[j][1] * target.rows().input(1)[r]);
        slope += v[j] * w[j][i] / std::pow(std::cosh(sum), 2);
      }
      squares[i] += slope * slope;
    }
  }
  const auto share = [](double a, double b) {
    return 100 * std::abs(a) / (std::abs(a) + std::abs(b));
  };
  std::map<std::string, double> expected{
      {"modified-connection-weight",
       share(std::tanh(1) - (3 * std::tanh(0.5)), std::tanh(-2) - (3 * std::tanh(0.5)))},
      {"connection-weight", 12.5},
      {"garson", share((1.0 / 3) + 1.5, (2.0 / 3) + 1.5)},
      {"partial-derivatives", share(std::sqrt(squares[0]), std::sqrt(squares[1]))}};
  for (const auto& row : test::parse_csv(csv_text(diagnose("importance", run).tables.at(0)))) {
    if (row.at("input") != target.data().input_names[0] || !expected.contains(row.at("measure")))
      continue;
    BOOST_TEST(std::stod(row.at("mean")) == expected[row.at("measure")], tolerance(1e-5));
    expected.erase(row.at("measure"));
  }
  BOOST_TEST(expected.empty());
}

BOOST_AUTO_TEST_CASE(leave_one_out_equals_arviz) {
  for (const auto& expected : fixture("arviz_loo.csv")) {
    Rows rows(2, 1);
    rows.edit_target()[1] = std::stod(expected.at("observed"));
    const Target target(test::registry(),
                        Value::parse("model.method = 'linear'\nprior.method = 'gaussian'\n"
                                     "likelihood = { method = 'gaussian', variance = 1 }"),
                        std::make_shared<Dataset>(Dataset::of(rows)));
    const std::vector<double> draws = stored_chains(expected.at("case"));
    const Run run = run_of(target, 201, [&](std::size_t s, std::span<double> position) {
      position.back() = draws[s] / 2;
    });
    const Findings findings = diagnose(Value::parse("method = 'loo'\nstore = true"), run);
    const auto found = test::parse_csv(csv_text(findings.tables.at(1))).at(1);
    for (const char* column : {"elpd_loo", "pareto_k"}) {
      BOOST_TEST(std::stod(found.at(column)) == std::stod(expected.at(column)), tolerance(1e-8));
    }
    if (std::stod(expected.at("pareto_k")) > 0.7) BOOST_TEST(findings.warnings.size() == 1);
    BOOST_TEST(findings.arrays.at(0).values.at(2) == -0.9189385332 - (draws[1] * draws[1] / 8),
               tolerance(1e-9));
  }
}
