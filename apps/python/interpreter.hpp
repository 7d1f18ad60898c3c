// Calls between the engine, on any of its threads, and Python.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bann/value.hpp"

namespace bann::python {

namespace nb = nanobind;

/// Holds the interpreter's lock.
class Gil {
 public:
  Gil();
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

/// Throws what the engine knows for a Python exception: anything unforeseen has its traceback.
[[noreturn]] void rethrow(const nb::python_error& error);

/// Calls `task` with the lock, from a thread that need not have it.
template <class Task>
auto in_python(const Task& task) {
  const Gil gil;
  try {
    return task();
  } catch (const nb::python_error& error) {
    rethrow(error);
  }
}

/// Runs `task` without the lock, and stops it if a signal raises an exception, as Ctrl-C does.
void interruptibly(const std::function<void()>& task);

/// An object that a thread without the lock may keep and let go.
using Shared = std::shared_ptr<const nb::object>;
Shared hold(nb::object object);

/// From None, numbers, text, lists and dicts. `place` is the key that messages give.
Value to_value(nb::handle object, const std::string& place = "");
nb::object to_python(const Value& value);

/// A NumPy array of its own.
nb::object to_array(std::span<const double> values);
/// From anything that NumPy reads as numbers.
std::vector<double> to_vector(nb::handle object);
/// The same, where `what` must have `size` values.
std::vector<double> to_vector(nb::handle object, std::size_t size, const char* what);

}  // namespace bann::python
