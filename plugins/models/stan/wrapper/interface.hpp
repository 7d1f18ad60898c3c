// What passes between bann and a compiled Stan program. It is plain C, because the two may come
// from different compilers and standard libraries.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

/// What a call came to. The texts last until the thread's next call.
struct BannStanReply {
  enum Status : std::uint8_t { done, rejected, failed };
  Status status;
  const char* text;     ///< Stan's message, unless the call is done
  const char* printed;  ///< by print(); null if nothing was
};

/// A position is unconstrained. Any thread may call these, and several may share a model.
struct BannStanInterface {
  BannStanReply (*open)(const char* json, unsigned seed, void** model, std::size_t* dimension);
  void (*close)(void* model);
  /// The reply's text has CmdStan's name for each value of constrain(), a line each.
  BannStanReply (*names)(const void* model);
  /// With the Jacobian and every constant. `gradient` may be null.
  BannStanReply (*log_density)(const void* model, const double* position, double* value,
                               double* gradient);
  /// Values after a rejection are NaN.
  BannStanReply (*constrain)(const void* model, const double* position, std::uint64_t seed,
                             double* values);
  /// Parameters that `json` lacks are drawn within `radius` of 0.
  BannStanReply (*unconstrain)(const void* model, const char* json, std::uint64_t seed,
                               double radius, double* position);
};

[[gnu::visibility("default")]] const BannStanInterface* bann_stan_interface();
}
