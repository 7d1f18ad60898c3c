// Threads that share a chain's rows.
#include "runner/team.hpp"

#include <boost/test/unit_test.hpp>
#include <stdexcept>

#include "derivatives.hpp"
#include "helpers.hpp"

namespace {

using namespace bann;
using std::size_t;
using Vector = std::vector<double>;

/// Everything that a network's passes give, on rows enough for four chunks.
Vector passes_with(const ParallelFor& parallel_for) {
  Rng rng(1);
  const Rows rows = test::random_rows(8300, 3, rng);
  const Dataset data = Dataset::of(rows);
  const auto likelihood =
      test::registry().create<Likelihood>(Value::parse("method = 'heteroscedastic'"), data);
  const auto model =
      test::registry().create<Model>(Value::parse("method = 'mlp'\nhidden = [9, 9]"), data);
  model->provide_outputs(2);
  if (parallel_for) model->share_rows(parallel_for);
  const Vector parameters = test::normals(model->layout().size(), rng, 0.3);
  const Vector own{0.1};
  Vector results(2 * rows.size());
  model->predict(parameters, rows, results);
  const double unfused = likelihood->log_density(own, rows, results, {}, {});
  for (const Precision precision : {Precision::single, Precision::full}) {
    Vector gradient(parameters.size());
    Vector own_gradient(1);
    const double fused = model->log_likelihood(parameters, rows, *likelihood, own, gradient,
                                               own_gradient, precision);
    BOOST_TEST(test::close(Vector{fused}, Vector{unfused}, 1e-5));
    results.insert(results.end(), gradient.begin(), gradient.end());
    results.insert(results.end(), {fused, own_gradient[0]});
  }
  return results;
}

}  // namespace

BOOST_AUTO_TEST_CASE(each_task_runs_once_and_the_first_error_is_thrown) {
  Team team(3);
  std::vector<size_t> calls(20);
  for (size_t count = 0; count <= calls.size(); ++count) {
    team.run(count, [&](size_t i) { ++calls[i]; });
  }
  for (size_t i = 0; i < calls.size(); ++i) BOOST_TEST(calls[i] == calls.size() - i);
  const auto fail_from_the_third = [](size_t i) {
    if (i >= 2) throw std::runtime_error(std::to_string(i));
  };
  BOOST_CHECK_EXCEPTION(team.run(9, fail_from_the_third), std::runtime_error,
                        [](const auto& error) { return error.what() == std::string("2"); });
  BOOST_CHECK_NO_THROW(team.run(2, fail_from_the_third));
}

BOOST_AUTO_TEST_CASE(a_network_gives_the_same_bytes_on_any_number_of_threads) {
  const Vector alone = passes_with({});
  for (const size_t threads : {2U, 3U}) {
    Team team(threads);
    size_t tasks = 0;
    const Vector shared = passes_with([&](size_t count, const auto& task) {
      tasks += count;
      team.run(count, task);
    });
    BOOST_TEST(tasks == 12U);
    BOOST_TEST((shared == alone));
  }
}
