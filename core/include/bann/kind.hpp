#pragma once

#include <cstdint>
#include <string_view>

namespace bann {

enum class Kind : std::uint8_t {
  model,
  likelihood,
  prior,
  initialiser,
  sampler,
  annealing,
  evidence,
  diagnostic,
  data
};
inline constexpr int kind_count = 9;

const char* name_of(Kind kind);
/// From its singular or plural name; throws InputError for anything else.
Kind kind_named(std::string_view name);

/// What a method may need of a target: see Method::needs.
enum class Need : std::uint8_t {
  outputs,           ///< a model of data, not a bare density
  one_output,        ///< and only one output a row
  normal_noise,      ///< and Likelihood::normal_noise
  gradient,          ///< Layout::has_gradient
  curvature,         ///< Layout::has_curvature
  independent_rows,  ///< a model that is not Layout::sequential
  no_bounds,         ///< on the model's parameters
  minibatches,       ///< Target::estimate_gradient
  fitted,            ///< draws that have seen the data: `chains.temperature` is not "prior"
  untempered,        ///< the posterior itself: `chains.temperature` is 1
  relabelling        ///< nodes that can trade places by their weights alone
};

/// What every method derives from. An instance is used by one thread, so it may keep scratch space.
class Component {
 public:
  Component() = default;
  Component(const Component&) = delete;
  Component(Component&&) = delete;
  Component& operator=(const Component&) = delete;
  Component& operator=(Component&&) = delete;
  virtual ~Component() = default;
};

/// The context of a kind whose constructors need only their options.
struct NoContext {};

}  // namespace bann
