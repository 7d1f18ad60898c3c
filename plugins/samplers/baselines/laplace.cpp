// The Laplace approximation (MacKay 1992): a normal distribution at a mode, with the Gauss–Newton
// curvature. By default only the output layer varies (Kristiadi, Hein and Hennig 2020), since the
// outputs are far from linear in the other weights over so wide a normal (Immer et al. 2021).
#include "bann/support/laplace.hpp"

#include <algorithm>
#include <stdexcept>

#include "bann/error.hpp"
#include "bann/support/curvature.hpp"
#include "baseline.hpp"

namespace bann::baselines {
namespace {

class NormalAtMode final : public Baseline {
 public:
  NormalAtMode(const Options& options, Target& target) : Baseline(target) {
    constexpr std::size_t most_parameters = 4000;  // whose curvature takes 128 MB
    if (target.dimension() > most_parameters) {
      throw Refusal("laplace keeps a matrix over the parameters; use a model of at most " +
                    std::to_string(most_parameters));
    }
    if (target.prior().reparameterises()) {
      throw Refusal("laplace needs the weights' mode, which this prior lacks; use variational");
    }
    const Layout& layout = target.layout();
    for (const Group& group : layout.groups) {
      const bool last = group.role == Role::output_weight || group.role == Role::output_bias;
      if (!last && options.text("layers") == "last" && !layout.nodes.empty()) continue;
      for (std::size_t i = 0; i < group.size(); ++i) varied_.push_back(group.offset + i);
    }
  }

  Variances variances() const override { return Variances::held; }
  void state(Archive& archive) override {
    Baseline::state(archive);
    archive(mode_, factor_);
  }

 private:
  void fit(Point& point, Rng& /*rng*/) override {
    support::fit_laplace(target(), point);
    target().evaluate(point);
    mode_ = point.position;
    const support::Matrix whole = support::curvature(target(), point);
    support::Matrix precision(varied_.size(), varied_.size());
    for (std::size_t i = 0; i < varied_.size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) precision(i, j) = whole(varied_[i], varied_[j]);
    }
    if (!factor_.factor(precision)) {
      throw std::runtime_error(
          "the curvature is singular: some parameters have neither data nor a normal prior");
    }
  }

  bool draw(std::span<double> position, Rng& rng) override {
    std::vector<double> offsets(varied_.size());
    rng.normals(offsets);
    factor_.solve_upper(offsets);
    std::ranges::copy(mode_, position.begin());
    for (std::size_t i = 0; i < varied_.size(); ++i) position[varied_[i]] += offsets[i];
    return true;
  }

  std::vector<std::size_t> varied_;
  std::vector<double> mode_;
  support::Cholesky factor_;
};

}  // namespace

void add_laplace(Registry& registry) {
  registry.add<NormalAtMode>(
      {.name = "laplace",
       .summary = "a baseline: a normal distribution at a mode",
       .details = "MacKay (1992). The mode and any inferred variances are found as the estimator "
                  "`laplace` finds them, and the variances and the likelihood's parameters are "
                  "then held. The draws go through the network itself, not a linearised one, so "
                  "`layers = \"all\"` often predicts badly. Each chain makes a fit of its own.",
       .options = {Option::text("layers", "last", "which of a network's weights vary")
                       .one_of({"last", "all"})},
       .defaults = "init = { method = \"adam\" }\n"
                   "chains = { count = 1, warmup = 1, draws = 2000, thin = 1 }",
       .approximate = "it takes the posterior to be one normal mode",
       .needs = {Need::curvature, Need::gradient, Need::one_output, Need::no_bounds}});
}

}  // namespace bann::baselines
