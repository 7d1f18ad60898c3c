// Methods written in Python, as the engine's own kinds.
#pragma once

#include <memory>

#include "bann/options.hpp"
#include "bann/sampler.hpp"
#include "interpreter.hpp"

namespace bann::python {

/// Offers every registry the classes that Python declares, and lets it load a .py file.
void host_methods(nb::module_& module);

/// The classes that a sampler is handed.
void bind_sampling(nb::module_& module);
/// `declaration` is a Declaration of _declarations.py. Call it with the lock.
std::unique_ptr<Sampler> make_sampler(nb::handle declaration, const Options& options,
                                      Target& target);

}  // namespace bann::python
