#include "bann/chain.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace bann {
namespace {

constexpr std::size_t trace_length = 512;

void append(std::vector<double>& to, std::span<const double> values) {
  to.insert(to.end(), values.begin(), values.end());
}

/// The thinning at which a chain that has just warmed up spends `share` evaluations in all. Keeping
/// draws by their cost instead would favour the places where steps cost most.
std::size_t thin_to_spend(double share, std::size_t draws, const Draws& trace) {
  constexpr double margin = 1.25;  // since steps may cost less than late in warm-up
  const auto earlier = trace[(trace.count - 1) * 3 / 4];
  const auto last = trace[trace.count - 1];
  const double cost = (last.back() - earlier.back()) / (last.front() - earlier.front());
  if (!(cost > 0)) return 1;
  const double iterations = ((margin * share) - last.back()) / cost;
  return static_cast<std::size_t>(std::max(1.0, std::ceil(iterations / draws)));
}

/// `start` is in the model's own parameters, as initialisers give it.
Point first_point(Target& sampled, std::vector<double> start) {
  if (start.size() == sampled.dimension()) sampled.rescale(start, -1);
  return sampled.point_at(start);
}

std::vector<double> own_start(RunSettings run, Target target, std::size_t chain) {
  Rng rng = stream_of(run, chain, "start");
  auto position =
      target.registry().create<Initialiser>(run.settings["init"], target)->start_of(chain, rng);
  if (position.empty()) throw std::runtime_error("the initialiser gave no start");
  return position;
}

}  // namespace

ChainPlan ChainPlan::of(const Value& settings) {
  const Value& chains = settings["chains"];
  const auto count = [&](const char* key) {
    return chains.has(key) ? static_cast<std::size_t>(chains[key].integer()) : 0;
  };
  const auto real = [&](const char* key) { return chains.has(key) ? chains[key].real() : 0; };
  return {count("count"),  count("warmup"),      count("draws"),
          count("thin"),   real("target_ess"),   count("max_draws"),
          count("budget"), real("target_error"), count("max_count")};
}

std::vector<std::string> statistic_names(const Sampler& sampler) {
  std::vector<std::string> names{"lp",     "log_likelihood",  "log_prior",
                                 "misfit", "acceptance_rate", "diverging"};
  for (auto& name : sampler.statistic_names()) names.push_back(std::move(name));
  return names;
}

Columns Columns::of(const Target& target, const Sampler& sampler) {
  return {target.position_names(), target.variance_names(), statistic_names(sampler),
          names_of(target.layout().constrained)};
}

void name_columns(Run& run, const Columns& columns, std::size_t chains, std::size_t draws) {
  run.positions = {columns.positions, chains, draws};
  run.variances = {columns.variances, chains, draws};
  run.statistics = {columns.statistics, chains, draws};
  run.constrained = {columns.constrained, chains, draws};
  for (Draws* part : {&run.positions, &run.variances, &run.statistics, &run.constrained}) {
    part->values.reserve(part->total() * part->names.size());
  }
}

void append_row(Run& run, std::span<const double> row) {
  for (Draws* part : {&run.positions, &run.variances, &run.statistics, &run.constrained}) {
    append(part->values, row.first(part->names.size()));
    row = row.subspan(part->names.size());
  }
}

Rng stream_of(RunSettings run, std::size_t chain, std::string_view purpose) {
  return Rng(run.settings["seed"].integer(), run.replicate, chain, purpose);
}

Start initialise(RunSettings run, Target target) {
  Rng rng = stream_of(run, 0, "initialise");
  Start start = target.registry()
                    .create<Initialiser>(run.settings["init"], target)
                    ->initialise(ChainPlan::of(run.settings).count, rng);
  start.findings.source = run.settings["init"]["method"].text();
  return start;
}

Chain::Chain(RunSettings run, const Target& target, std::size_t index,
             const std::vector<std::vector<double>>& starts,
             const std::vector<std::vector<double>>& modes)
    : plan_(ChainPlan::of(run.settings)),
      given_(target),
      driver_(run.settings["sampler"], target.reparameterised()),
      point_(first_point(
          target_, starts.empty() ? own_start(run, given_, index) : starts[index % starts.size()])),
      rng_(stream_of(run, index, "sample")),
      draw_rng_(stream_of(run, index, "variances")),
      trace_rng_(stream_of(run, index, "trace")),
      trace_{{"iteration", "temperature", "log_likelihood", "log_prior"}, 1},
      row_(columns().size()) {
  // A chain's own budget is its share of `evaluations`.
  const Value& to_spend = run.settings["chains"]["evaluations"];
  const bool spends = !to_spend.empty() && sampler().markov_chain() && sampler().extensible();
  plan_.budget = spends ? static_cast<std::size_t>(to_spend.integer()) / plan_.count : 0;
  given_.set_integrated(false);
  given_.set_beta(1);
  if (!std::isfinite(point_.log_density)) {
    throw std::runtime_error("the density is zero or not finite where chain " +
                             std::to_string(index + 1) +
                             " starts; choose another [init], or a wider prior");
  }
  for (auto& name : target_.variance_names()) trace_.names.push_back(std::move(name));
  for (const Group& group : target_.layout().groups) trace_.names.push_back("rms:" + group.name);
  trace_.names.emplace_back("evaluations");
  if (run.settings["annealing"].is(Value::Type::table)) {
    annealing_ = target_.registry().create<Annealing>(run.settings["annealing"], {plan_.warmup});
    cool(annealing_->temperature(0));
  }
  auto rescaled = modes;
  for (auto& mode : rescaled) {
    if (mode.size() == target_.dimension()) target_.rescale(mode, -1);
  }
  driver_.sampler().know_modes(rescaled);
  driver_.start(point_, plan_.warmup, rng_);
}

void Chain::cool(double temperature) {
  if (!(temperature > 0)) {
    throw std::runtime_error("the annealing schedule gave a temperature of " +
                             std::to_string(temperature) + "; it must stay above 0");
  }
  if (1 / temperature == target_.beta()) return;
  target_.set_beta(1 / temperature);
  target_.refresh(point_);
}

bool Chain::iterate() {
  const bool warming = !driver_.warm();
  if (annealing_) {
    cool(warming && iteration_ < plan_.warmup ? annealing_->temperature(iteration_) : 1);
  }
  const Transition transition = driver_.iterate(point_, rng_);
  if (iteration_ % trace_stride_ == 0) trace();
  ++iteration_;
  if (warming && driver_.warm() && plan_.budget > 0) {
    plan_.thin = thin_to_spend(static_cast<double>(plan_.budget), plan_.draws, trace_);
  }
  if (warming) return false;
  acceptance_ += transition.acceptance;
  diverged_ = diverged_ || transition.divergent;
  if ((iteration_ - driver_.adapted()) % plan_.thin != 0) return false;
  keep();
  return true;
}

bool Chain::warm_together(std::span<const std::unique_ptr<Chain>> chains,
                          const ParallelFor& parallel_for) {
  const Warmup warmup{chains.front()->iteration_, chains.front()->plan_.warmup};
  if (warmup.iteration >= warmup.length) return false;
  std::vector<std::vector<double>> shared(chains.size());
  parallel_for(chains.size(), [&](std::size_t index) {
    Chain& chain = *chains[index];
    if (chain.iterate())
      throw std::logic_error("a sampler that steps together ended its warm-up early");
    shared[index] = chain.sampler().share(chain.point_);
  });
  for (const auto& chain : chains) chain->driver_.sampler().adapt_together(shared, warmup);
  return true;
}

/// The point with its variances drawn, and its densities given them, untempered.
const Point& Chain::reported(Rng& rng) {
  if (sampler().changes_model()) return point_;
  reported_ = point_;
  reported_.misfit_gradient.clear();
  if (target_.integrated()) target_.draw_variances(reported_, rng);
  target_.rescale(reported_.position, 1);
  given_.refresh(reported_);
  return reported_;
}

void Chain::trace() {
  const std::size_t width = trace_.names.size();
  if (trace_.count == trace_length) {
    for (std::size_t row = 1; row < trace_length / 2; ++row) {
      std::ranges::copy(trace_[2 * row], &trace_.values[row * width]);
    }
    trace_.count /= 2;
    trace_.values.resize(trace_.count * width);
    trace_stride_ *= 2;
  }
  const Point& point = reported(trace_rng_);
  append(trace_.values, std::vector{static_cast<double>(iteration_ + 1), 1 / target_.beta(),
                                    point.log_likelihood, point.log_prior});
  append(trace_.values, point.variances);
  for (const Group& group : target_.layout().groups) {
    double squares = 0;
    for (const double x : std::span(point.position).subspan(group.offset, group.size())) {
      squares += x * x;
    }
    trace_.values.push_back(std::sqrt(squares / static_cast<double>(group.size())));
  }
  trace_.values.push_back(static_cast<double>(counts().evaluations) + counts().fraction);
  ++trace_.count;
}

void Chain::keep() {
  const Point& point = reported(draw_rng_);
  if (point.position.size() != target_.dimension() ||
      point.variances.size() != target_.groups().size() + (target_.noise() ? 1 : 0)) {
    throw std::logic_error("the sampler returned a point of another size than the target's");
  }
  auto out = std::ranges::copy(point.position, row_.begin()).out;
  out = std::ranges::copy(point.variances, out).out;
  for (const double value :
       {point.log_density, point.log_likelihood, point.log_prior, point.misfit,
        acceptance_ / static_cast<double>(plan_.thin), diverged_ ? 1.0 : 0.0}) {
    *out++ = value;
  }
  std::size_t constrained = 0;
  for (const Group& group : target_.layout().constrained) constrained += group.size();
  const std::span<double> rest(out, row_.end());
  sampler().statistics(rest.first(rest.size() - constrained));
  given_.model().constrain(given_.model_parameters(point.position), rest.last(constrained),
                           draw_rng_);
  acceptance_ = 0;
  diverged_ = false;
  ++draws_;
}

double Chain::progress(std::size_t goal) const {
  const std::size_t warmed = driver_.warm() ? plan_.warmup : std::min(iteration_, plan_.warmup);
  return static_cast<double>(warmed + (draws_ * plan_.thin)) /
         static_cast<double>(plan_.warmup + (goal * plan_.thin));
}

ChainRecord Chain::record() const { return {trace_, driver_.adapted(), sampler().results()}; }

void Chain::state(Archive& archive) {
  archive(driver_, point_, rng_, draw_rng_, trace_rng_, iteration_, draws_, acceptance_, diverged_,
          trace_stride_, trace_.count, trace_.values, target_.counts(), plan_.thin);
}

}  // namespace bann
