// Compiled by the user's CmdStan, with the C++ that stanc writes for a program, into a library that
// offers interface.hpp. bann's own build does not compile it.
//
// The library does without TBB. Its threads would not survive the fork of a worker, and would make
// sums depend on their number; and conda's build needs a newer libstdc++ than bann may have loaded.

// Each thread has its own autodiff stack, and the rest of Stan runs in the thread that calls it.
#undef STAN_THREADS
#define STAN_THREADS
#include <stan/math/rev/core/autodiffstackstorage.hpp>
#undef STAN_THREADS

// Only these two headers would still call TBB, so they are left out, and profile() times nothing.
#define STAN_MATH_REV_CORE_INIT_CHAINABLESTACK_HPP
#define STAN_MATH_REV_CORE_PROFILING_HPP
namespace stan::math {
struct profile_map {};
template <class Scalar>
struct profile {
  profile(const char* /*name*/, profile_map& /*profiles*/) {}
};
}  // namespace stan::math

#include <stan/model/model_header.hpp>

// Stan's base class would have the density compiled in sixteen forms, of which two are called here,
// and those directly.
namespace bann_model_namespace {
class bann_model;
}
#define BANN_UNUSED_FORM(name, Scalar, ...)                                           \
  template <>                                                                         \
  inline Scalar stan::model::model_base_crtp<bann_model_namespace::bann_model>::name( \
      __VA_ARGS__, std::ostream*) const {                                             \
    std::abort();                                                                     \
  }
#define BANN_UNUSED_FORMS(name, Scalar)                         \
  BANN_UNUSED_FORM(name, Scalar, Eigen::Matrix<Scalar, -1, 1>&) \
  BANN_UNUSED_FORM(name, Scalar, std::vector<Scalar>&, std::vector<int>&)
#define BANN_UNUSED(name) BANN_UNUSED_FORMS(name, double) BANN_UNUSED_FORMS(name, stan::math::var)
BANN_UNUSED(log_prob)
BANN_UNUSED(log_prob_jacobian)
BANN_UNUSED(log_prob_propto)
BANN_UNUSED(log_prob_propto_jacobian)

#include <algorithm>
#include <boost/random/mersenne_twister.hpp>
#include <memory>
#include <sstream>
#include <stan/io/chained_var_context.hpp>
#include <stan/io/random_var_context.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "interface.hpp"
#include "translated.hpp"

std::unique_ptr<stan::io::var_context> read_values(const char* json);  // in json.hpp

namespace {

using Reply = BannStanReply;
// It is seeded for each draw, which would cost Stan's own generator more than a small gradient.
using Generator = boost::random::mt19937_64;

struct Thread {
  stan::math::ChainableStack stack;
  std::ostringstream out;
  std::string printed;
  std::string text;
};

/// Lets no exception out. As in Stan's own samplers, only a domain error is a rejection.
template <class Call>
Reply reply_to(Call call) {
  thread_local Thread storage;
  Thread& thread = storage;
  Reply reply{Reply::done, nullptr, nullptr};
  try {
    call(thread);
  } catch (const std::exception& error) {
    const bool rejected = dynamic_cast<const std::domain_error*>(&error) != nullptr;
    reply.status = rejected ? Reply::rejected : Reply::failed;
    thread.text = error.what();
  }
  reply.text = thread.text.c_str();
  if (thread.out.tellp() > 0) {
    thread.printed = thread.out.str();
    thread.out.str("");
    reply.printed = thread.printed.c_str();
  }
  return reply;
}

const stan_model& model_of(const void* handle) { return *static_cast<const stan_model*>(handle); }

Reply open_model(const char* json, unsigned seed, void** handle, std::size_t* dimension) {
  return reply_to([&](Thread& thread) {
    *handle = new stan_model(*read_values(json), seed, &thread.out);
    *dimension = model_of(*handle).num_params_r();
  });
}

void close_model(void* handle) { delete static_cast<stan_model*>(handle); }

Reply names(const void* handle) {
  return reply_to([&](Thread& thread) {
    std::vector<std::string> all;
    model_of(handle).constrained_param_names(all, true, true);
    thread.text.clear();
    for (const std::string& name : all) thread.text += name + '\n';
  });
}

Reply log_density(const void* handle, const double* position, double* value, double* gradient) {
  return reply_to([&](Thread& thread) {
    constexpr bool drop_constants = false;
    constexpr bool jacobian = true;
    const stan_model& model = model_of(handle);
    const Eigen::Map<const Eigen::VectorXd> given(position, model.num_params_r());
    const stan::math::nested_rev_autodiff frees_the_stack;
    if (gradient == nullptr) {
      Eigen::VectorXd x = given;
      *value = model.log_prob<drop_constants, jacobian>(x, &thread.out);
      return;
    }
    Eigen::Matrix<stan::math::var, Eigen::Dynamic, 1> x = given;
    stan::math::var density = model.log_prob<drop_constants, jacobian>(x, &thread.out);
    density.grad();
    *value = density.val();
    for (Eigen::Index i = 0; i < x.size(); ++i) gradient[i] = x[i].adj();
  });
}

Reply constrain(const void* handle, const double* position, std::uint64_t seed, double* values) {
  std::vector<double> written;
  const Reply reply = reply_to([&](Thread& thread) {
    const stan_model& model = model_of(handle);
    const stan::math::nested_rev_autodiff frees_the_stack;
    std::vector<double> x(position, position + model.num_params_r());
    std::vector<int> no_integers;
    Generator generator(seed);
    model.write_array(generator, x, no_integers, written, true, true, &thread.out);
  });
  std::copy(written.begin(), written.end(), values);
  return reply;
}

Reply unconstrain(const void* handle, const char* json, std::uint64_t seed, double radius,
                  double* position) {
  return reply_to([&](Thread& thread) {
    const stan_model& model = model_of(handle);
    Generator generator(seed);
    const auto given = read_values(json);
    const stan::io::random_var_context drawn(model, generator, radius, radius == 0);
    std::vector<double> x;
    std::vector<int> no_integers;
    model.transform_inits(stan::io::chained_var_context(*given, drawn), no_integers, x,
                          &thread.out);
    std::copy(x.begin(), x.end(), position);
  });
}

}  // namespace

const BannStanInterface* bann_stan_interface() {
  static const BannStanInterface interface{open_model,  close_model, names,
                                           log_density, constrain,   unconstrain};
  return &interface;
}
