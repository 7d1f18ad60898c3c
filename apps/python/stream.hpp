// One of the engine's random streams as a numpy.random.Generator.
#pragma once

#include <cstdint>

#include "bann/random.hpp"
#include "interpreter.hpp"

namespace bann::python {

/// Make and use it with the lock.
class Stream {
 public:
  Stream() : source_(new Source) {
    const nb::capsule bits(&source_->bits, "BitGenerator", [](void* held) noexcept {
      delete static_cast<Source*>(static_cast<Bits*>(held)->state);
    });
    generator_ = hold(nb::module_::import_("bann._declarations").attr("generator_of")(bits));
  }

  /// Calls `function` with the arguments and then the generator, which advances `rng`. It works on
  /// a copy, since Python may keep it for longer than `rng` lives.
  template <class... Arguments>
  nb::object call(nb::handle function, Rng& rng, Arguments&&... arguments) {
    source_->rng = rng;
    nb::object result = function(std::forward<Arguments>(arguments)..., *generator_);
    rng = source_->rng;
    return result;
  }

 private:
  /// NumPy's bitgen_t, which its manual gives under "C API for random".
  struct Bits {
    void* state;
    std::uint64_t (*next_uint64)(void*);
    std::uint32_t (*next_uint32)(void*);
    double (*next_double)(void*);
    std::uint64_t (*next_raw)(void*);
  };

  struct Source {
    static Rng& of(void* source) { return static_cast<Source*>(source)->rng; }
    static std::uint64_t whole(void* source) { return of(source)(); }
    static std::uint32_t half(void* source) { return whole(source) >> 32U; }
    static double uniform(void* source) { return of(source).uniform(); }

    Rng rng;
    Bits bits{this, whole, half, uniform, whole};
  };

  Source* source_;  // which the generator owns
  Shared generator_;
};

}  // namespace bann::python
