// The likelihood with the output layer integrated out, against a factorisation in extended
// precision; and the search for its peaks.
#include "bann/support/collapsed_network.hpp"

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

#include "bann/support/peaks.hpp"
#include "helpers.hpp"

namespace {

using namespace bann;
using namespace support::collapsed;
using Column = std::vector<long double>;

long double inner(const Column& a, const Column& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0L);
}

/// By Gram–Schmidt on the ridge regression's own columns, which squares no condition number.
double log_likelihood(const Target& target, const State& state) {
  const Rows& rows = target.rows();
  const long double noise = state.variances[noise_slot];
  std::vector<Column> columns(state.nodes + 2, Column(rows.size() + state.nodes + 1));
  for (size_t i = 0; i < rows.size(); ++i) {
    auto weight = state.hidden.begin();
    for (size_t j = 0; j < state.nodes; ++j) {
      long double sum = 0;
      for (size_t k = 0; k < rows.inputs(); ++k) sum += *weight++ * rows.input(k)[i];
      columns[j][i] = std::tanh(sum + *weight++) * std::sqrt(state.variances[output_slot] / noise);
    }
    columns[state.nodes][i] = 1 / std::sqrt(noise);  // the output bias has unit variance
    columns.back()[i] = rows.target()[i] / std::sqrt(noise);
  }
  for (size_t j = 0; j <= state.nodes; ++j) columns[j][rows.size() + j] = 1;
  long double deviance = rows.size() * std::log(2 * std::numbers::pi * noise);
  for (size_t j = 0; j <= state.nodes; ++j) {
    const long double length = inner(columns[j], columns[j]);
    deviance += std::log(length);
    for (size_t k = j + 1; k < columns.size(); ++k) {
      const long double share = inner(columns[j], columns[k]) / length;
      for (size_t i = 0; i < columns[k].size(); ++i) columns[k][i] -= share * columns[j][i];
    }
  }
  return static_cast<double>(-(deviance + inner(columns.back(), columns.back())) / 2);
}

}  // namespace

// Two nodes that nearly coincide can fit their difference, with huge output weights that cancel.
BOOST_AUTO_TEST_CASE(cancelling_nodes_are_right_or_ruled_out) {
  const Target target = test::target_of(
      "data = { method = 'friedman', rows = 700 }\nmodel.hidden = 3\nprior.method = "
      "'hierarchical'");
  CollapsedNetwork network(target);
  Rng rng(1);
  std::vector<double> position(target.dimension());
  for (int trial = 0; trial < 400; ++trial) {
    rng.normals(position);
    State state = network.empty_state();
    network.read(position, state);
    const double gap = std::pow(10.0, -(trial % 10));
    for (size_t k = 0; k < network.width(); ++k) {
      state.hidden[k] = state.hidden[network.width() + k] + (gap * rng.normal());
    }
    state.variances[noise_slot] = 0.01;
    state.variances[output_slot] = 1 / (gap * gap);
    network.evaluate(state, 1);
    const double error = state.log_likelihood - log_likelihood(target, state);
    BOOST_TEST_CONTEXT("nodes " << gap << " apart") {
      if (gap > 0.005) BOOST_TEST(std::abs(error) < 1e-4);
      if (std::isfinite(error)) BOOST_TEST(std::abs(error) < 10);
    }
  }
}

// One node must choose a side of a plateau, and by symmetry the two fit exactly as well.
BOOST_AUTO_TEST_CASE(the_search_keeps_two_peaks_of_one_height_and_no_copy_of_either) {
  const test::Folder folder;
  std::string text = "x,y\n";
  for (int i = -60; i <= 60; ++i) {
    text += std::to_string(i) + (std::abs(i) < 30 ? ",1\n" : ",0\n");
  }
  CollapsedNetwork network(test::target_of("data = { file = '" + folder.write("plateau.csv", text) +
                                           "', target = 'y', kind = 'continuous', split.train = "
                                           "1.0 }\nmodel.hidden = 1\nprior = 'gaussian'"));
  PeakSearch search(network, [&](const State& state) { return network.log_marginal(state); });
  Rng rng(1);
  for (int climb = 0; climb < 40; ++climb) search.climb_again(rng);
  const std::vector<Peak>& peaks = search.peaks();
  BOOST_TEST_REQUIRE(peaks.size() >= 2U);
  const auto step_at = [](const Peak& peak) {
    return -peak.state.hidden[1] / peak.state.hidden[0];
  };
  BOOST_TEST(std::abs(peaks[0].height - peaks[1].height) < 1e-3);
  BOOST_TEST(std::abs(step_at(peaks[0])) > 0.5);
  BOOST_TEST(std::abs(step_at(peaks[0]) + step_at(peaks[1])) < 0.01);
  BOOST_TEST((peaks.size() == 2 || peaks[2].height < peaks[0].height - 1));
}

BOOST_AUTO_TEST_CASE(only_what_declares_itself_such_a_network_is_collapsed) {
  const auto suits = [](const std::string& problem) {
    return CollapsedNetwork::suits(
        test::target_of("data = { method = 'ar9', rows = 40 }\n" + problem));
  };
  const std::string network = "model = 'mlp'\n";
  for (const char* problem : {"", "prior = 'gaussian'", "prior = 'ard'", "likelihood.weight = 0.5"})
    BOOST_TEST(suits(network + problem), problem);
  for (const char* problem : {"prior = 'uniform'", "prior = { method = 'ard', levels = 2 }",
                              "likelihood = 'student-t'", "likelihood = 'heteroscedastic'"}) {
    BOOST_TEST(!suits(network + problem), problem);
  }
  for (const char* problem :
       {"model.activation = 'logistic'", "model.hidden = [2, 2]", "model = 'linear'",
        "model.compress = [{ input = 1, from = -2, width = 1 }]"}) {
    BOOST_TEST(!suits(problem), problem);
  }
}
