#include "bann/random.hpp"

#include <algorithm>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/uniform_int_distribution.hpp>
#include <cmath>
#include <cstring>
#include <numeric>

#include "bann/hash.hpp"

namespace bann {

std::uint64_t hash_bytes(std::string_view bytes) {
  std::uint64_t hash = mix(bytes.size() + 1);
  for (std::size_t at = 0; at < bytes.size(); at += sizeof hash) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    hash = mix(hash ^ word) + at;
  }
  return hash;
}

Rng::Rng(std::uint64_t seed, std::uint64_t replicate, std::uint64_t chain,
         std::string_view purpose) {
  constexpr std::uint64_t golden = 0x9e3779b97f4a7c15U;
  std::uint64_t key = 0;
  for (const std::uint64_t part : {seed, replicate, chain, hash_bytes(purpose)}) {
    key = mix(key + golden + part);
  }
  for (auto& word : state_) word = mix(key += golden);
}

std::size_t Rng::below(std::size_t count) {
  return boost::random::uniform_int_distribution<std::uint64_t>(0, count - 1)(*this);
}

double Rng::normal() { return boost::random::normal_distribution<double>()(*this); }

void Rng::normals(std::span<double> out) {
  boost::random::normal_distribution<double> normal;
  for (double& x : out) x = normal(*this);
}

// Marsaglia and Tsang (2000). Boost's method calls tan, log and exp on every try, and the Gibbs
// step draws several of these in every iteration.
double Rng::gamma(double shape) {
  if (shape < 1) return std::exp(log_gamma(shape));
  if (!std::isfinite(shape)) return shape;
  const double d = shape - (1.0 / 3);
  const double c = 1 / std::sqrt(9 * d);
  while (true) {
    const double z = normal();
    const double root = 1 + (c * z);
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = uniform();
    if (u < 1 - (0.0331 * z * z * z * z) ||
        std::log(u) < (z * z / 2) + (d * (1 - v + std::log(v)))) {
      return d * v;
    }
  }
}

double Rng::log_gamma(double shape) {
  if (shape >= 1) return std::log(gamma(shape));
  const double boosted = std::log(gamma(shape + 1));
  return boosted + (std::log(uniform()) / shape);
}

std::vector<std::size_t> Rng::permutation(std::size_t count) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = count; i > 1; --i) std::swap(order[i - 1], order[below(i)]);
  return order;
}

bool Rng::accept(double log_ratio) { return log_ratio >= 0 || std::log(uniform()) < log_ratio; }

}  // namespace bann
