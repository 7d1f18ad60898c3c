#include "interpreter.hpp"

#include <fmt/core.h>
#include <nanobind/stl/string.h>

#include <chrono>
#include <future>
#include <optional>
#include <stdexcept>

#include "bann/error.hpp"
#include "bann/interrupt.hpp"

namespace bann::python {
namespace {

/// Python's record of one of the engine's threads. Without it, each call would make another.
class ThreadState {
 public:
  ThreadState() : state_(PyGILState_Ensure()), saved_(PyEval_SaveThread()) {}
  ThreadState(const ThreadState&) = delete;
  ThreadState& operator=(const ThreadState&) = delete;
  ~ThreadState() {
    PyEval_RestoreThread(saved_);
    PyGILState_Release(state_);
  }

 private:
  PyGILState_STATE state_;
  PyThreadState* saved_;
};

PyGILState_STATE acquire() {
  if (PyGILState_GetThisThreadState() == nullptr) thread_local const ThreadState kept;
  return PyGILState_Ensure();
}

}  // namespace

Gil::Gil() : state_(acquire()) {}

void rethrow(const nb::python_error& error) {
  if (error.matches(PyExc_KeyboardInterrupt)) throw Interrupted();  // NOLINT(bugprone-*)
  const nb::module_ core = nb::module_::import_("bann._core");
  const std::string message = nb::str(error.value()).c_str();
  if (error.matches(core.attr("Refusal"))) throw Refusal(message);
  if (error.matches(core.attr("InputError"))) throw InputError(message);
  const nb::object describe = nb::module_::import_("bann._declarations").attr("traceback_of");
  throw std::runtime_error(nb::cast<std::string>(describe(error.value())));
}

void interruptibly(const std::function<void()>& task) {
  constexpr std::chrono::milliseconds between_looks{50};
  std::optional<nb::python_error> raised;
  std::future<void> done;
  {
    const nb::gil_scoped_release released;
    done = std::async(std::launch::async, task);
    while (done.wait_for(between_looks) != std::future_status::ready) {
      const Gil gil;
      if (!raised && PyErr_CheckSignals() != 0) raised.emplace();
      if (raised) set_stop_requested(true);
    }
    done.wait();  // which joins the thread: it may need the lock to end
  }
  if (raised) {
    set_stop_requested(false);
    throw std::move(*raised);
  }
  try {
    done.get();
  } catch (const Interrupted&) {
    throw std::runtime_error("bann was stopped on another thread, which stops it on this one too");
  }
}

Shared hold(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* held) {
            const Gil gil;
            delete held;
          }};
}

Value to_value(nb::handle object, const std::string& place) {
  Value value;
  if (nb::isinstance<nb::bool_>(object)) {
    value = nb::cast<bool>(object);
  } else if (nb::isinstance<nb::int_>(object)) {
    std::int64_t integer = 0;
    if (!nb::try_cast(object, integer)) throw InputError(place + ": the number is too large");
    value = integer;
  } else if (nb::isinstance<nb::float_>(object)) {
    value = nb::cast<double>(object);
  } else if (nb::isinstance<nb::str>(object)) {
    value = nb::cast<std::string>(object);
  } else if (nb::isinstance<nb::list>(object)) {
    value = Value::list();
    for (const nb::handle item : object) value.push(to_value(item, place));
  } else if (nb::isinstance<nb::dict>(object)) {
    value = Value::table();
    for (const auto [key, item] : nb::borrow<nb::dict>(object)) {
      const std::string name = nb::str(key).c_str();
      if (item.is_none()) continue;
      value.set(name, to_value(item, place.empty() ? name : place + "." + name));
    }
  } else {
    throw InputError(fmt::format("{}: a setting is a number, text, a list or a dict, not {}", place,
                                 nb::inst_name(object).c_str()));
  }
  value.place = place;
  return value;
}

nb::object to_python(const Value& value) {
  if (value.empty()) return nb::none();
  if (value.is(Value::Type::boolean)) return nb::cast(value.flag());
  if (value.is(Value::Type::integer)) return nb::cast(value.integer());
  if (value.is(Value::Type::real)) return nb::cast(value.real());
  if (value.is(Value::Type::text)) return nb::cast(value.text());
  if (value.is(Value::Type::list)) {
    nb::list list;
    for (const Value& item : value.items()) list.append(to_python(item));
    return list;
  }
  nb::dict table;
  for (const std::string& key : value.keys()) table[key.c_str()] = to_python(value[key]);
  return table;
}

nb::object to_array(std::span<const double> values) {
  auto* copy = new std::vector(values.begin(), values.end());
  const nb::capsule owner(
      copy, [](void* held) noexcept { delete static_cast<std::vector<double>*>(held); });
  return nb::ndarray<nb::numpy, double, nb::ndim<1>>(copy->data(), {copy->size()}, owner).cast();
}

std::vector<double> to_vector(nb::handle object) {
  using Array = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;
  Array array;
  if (object.is_none()) throw nb::type_error("expected numbers, not None");
  if (!nb::try_cast(object, array, false)) {
    array = nb::cast<Array>(nb::module_::import_("numpy").attr("ascontiguousarray")(object, "d"));
  }
  return {array.data(), array.data() + array.size()};
}

std::vector<double> to_vector(nb::handle object, std::size_t size, const char* what) {
  std::vector<double> values;
  if (!object.is_none()) values = to_vector(object);
  if (values.size() == size) return values;
  throw std::invalid_argument(
      fmt::format("{} has {} values, and there must be {}", what, values.size(), size));
}

}  // namespace bann::python
