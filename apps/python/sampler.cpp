// A sampler written in Python, and the points and target that it is handed.
#include "bann/sampler.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "bann/error.hpp"
#include "methods.hpp"
#include "stream.hpp"

namespace bann::python {
namespace {

using namespace nb::literals;
using View = nb::ndarray<nb::numpy, const double, nb::ndim<1>>;

View view_of(const std::vector<double>& values) { return View(values.data(), {values.size()}); }

/// The target under the variances of the chain's present point.
struct ChainTarget {
  Target* target = nullptr;  ///< null once the chain has ended, since Python may still hold this
  bool with_gradient = false;
  std::optional<std::vector<double>> variances;

  Target& live() const {
    if (target == nullptr) throw std::runtime_error("this target's chain has ended");
    return *target;
  }

  const std::vector<double>& present_variances() const {
    if (!variances) throw std::runtime_error("a sampler can first use its target in start()");
    return *variances;
  }

  Point own(Point point) const {
    if (point.position.size() != live().dimension() ||
        point.variances.size() != present_variances().size()) {
      throw std::invalid_argument("the point belongs to another target");
    }
    return point;
  }

  Point evaluate(nb::handle position, std::optional<bool> gradient) const {
    Point point{.position = to_vector(position, live().dimension(), "the position"),
                .variances = present_variances()};
    const bool wanted = gradient.value_or(with_gradient);
    if (wanted && !target->has_gradient()) {
      throw std::invalid_argument("the target has no gradient; declare needs = [\"gradient\"]");
    }
    const nb::gil_scoped_release released;
    wanted ? target->evaluate_with_gradient(point) : target->evaluate(point);
    return point;
  }

  Point refresh(const Point& kept) const {
    Point point = own(kept);
    point.variances = present_variances();
    target->refresh(point);
    return point;
  }
};

class PythonSampler final : public Sampler {
 public:
  PythonSampler(nb::handle declaration, const Options& options, Target& target)
      : declaration_(hold(nb::borrow(declaration))),
        handed_(hold(nb::cast(ChainTarget{&target}))),
        target_(nb::cast<ChainTarget*>(*handed_), [](ChainTarget* ended) { ended->target = {}; }),
        sampler_(hold(declaration.attr("make")(to_python(options.table()), *handed_))),
        names_(nb::cast<std::vector<std::string>>(sampler_->attr("statistics"))),
        integrated_(nb::cast<bool>(nb::bool_(sampler_->attr("integrated")))),
        adjusted_(nb::cast<bool>(nb::bool_(sampler_->attr("adjusted")))) {
    const auto needs = nb::cast<std::vector<Need>>(declaration.attr("needs"));
    target_->with_gradient = std::ranges::count(needs, Need::gradient) > 0;
  }

  void start(Point& point, std::size_t warmup, Rng& rng) override {
    prepare(point);
    in_python([&] { stream_.call(sampler_->attr("start"), rng, Point(point), warmup); });
  }

  Transition step(Point& point, Rng& rng) override {
    prepare(point);
    return in_python([&] {
      const nb::object made = stream_.call(sampler_->attr("step"), rng, Point(point));
      const std::size_t size = nb::isinstance<nb::tuple>(made) ? nb::len(made) : 0;
      if (size < 2 || size > 3 || !nb::isinstance<Point>(made[0])) {
        throw std::invalid_argument(
            "step() must return (point, acceptance) or (point, acceptance, divergent)");
      }
      point = target_->own(nb::cast<const Point&>(made[0]));
      const Transition transition{static_cast<double>(nb::float_(made[1])),
                                  size == 3 && static_cast<bool>(nb::bool_(made[2]))};
      if (!(transition.acceptance >= 0 && transition.acceptance <= 1)) {
        throw std::invalid_argument(
            "step() gave an acceptance that is no probability; use bann.acceptance_probability");
      }
      return transition;
    });
  }

  void adapt(Point& point, Transition last, Warmup warmup, Rng& rng) override {
    prepare(point);
    in_python([&] {
      stream_.call(sampler_->attr("adapt"), rng, Point(point), last.acceptance, Warmup(warmup));
    });
  }

  void state(Archive& archive) override {
    in_python([&] {
      std::string bytes;
      if (!archive.restoring()) {
        const auto saved = nb::cast<nb::bytes>(declaration_->attr("save")(*sampler_));
        bytes.assign(saved.c_str(), saved.size());
      }
      archive(bytes);
      if (archive.restoring())
        declaration_->attr("restore")(*sampler_, nb::bytes(bytes.data(), bytes.size()));
    });
  }

  Variances variances() const override {
    return integrated_ ? Variances::integrated : Variances::gibbs;
  }
  bool adjusted() const override { return adjusted_; }

  std::vector<std::string> statistic_names() const override { return names_; }
  void statistics(std::span<double> out) const override {
    in_python([&] {
      for (std::size_t k = 0; k < names_.size(); ++k)
        out[k] = static_cast<double>(nb::float_(sampler_->attr(names_[k].c_str())));
    });
  }

 private:
  void prepare(Point& point) {
    target_->variances = point.variances;
    if (target_->with_gradient && point.gradient.empty())
      target_->live().evaluate_with_gradient(point);
  }

  Shared declaration_;
  Shared handed_;
  std::unique_ptr<ChainTarget, void (*)(ChainTarget*)> target_;  // Python's; this only ends it
  Shared sampler_;
  std::vector<std::string> names_;
  bool integrated_;
  bool adjusted_;
  Stream stream_;
};

void bind_point(nb::module_& module) {
  constexpr auto inside = nb::rv_policy::reference_internal;
  nb::class_<Point>(module, "Point", "A position and its densities, which cannot be changed.")
      .def_prop_ro(
          "position", [](const Point& point) { return view_of(point.position); }, inside)
      .def_prop_ro(
          "variances", [](const Point& point) { return view_of(point.variances); }, inside)
      .def_prop_ro(
          "gradient",
          [](const Point& point) {
            if (!point.gradient.empty()) return view_of(point.gradient);
            throw std::invalid_argument(
                "the point has no gradient; declare needs = [\"gradient\"]");
          },
          inside)
      .def_ro("log_density", &Point::log_density)
      .def_ro("log_likelihood", &Point::log_likelihood)
      .def_ro("log_prior", &Point::log_prior)
      .def("__getstate__",
           [](Point& point) {
             Archive archive;
             point.state(archive);
             return nb::bytes(archive.bytes().data(), archive.bytes().size());
           })
      .def("__setstate__", [](Point& point, const nb::bytes& saved) {
        Archive archive({saved.c_str(), saved.size()});
        (new (&point) Point)->state(archive);
      });
}

}  // namespace

std::unique_ptr<Sampler> make_sampler(nb::handle declaration, const Options& options,
                                      Target& target) {
  return std::make_unique<PythonSampler>(declaration, options, target);
}

void bind_sampling(nb::module_& module) {
  bind_point(module);
  nb::class_<ChainTarget>(module, "Target", "The density that a sampler must leave invariant.")
      .def_prop_ro("dimension", [](const ChainTarget& one) { return one.live().dimension(); })
      .def_prop_ro("names", [](const ChainTarget& one) { return one.live().position_names(); })
      .def("evaluate", &ChainTarget::evaluate, "position"_a, "gradient"_a = nb::none())
      .def("refresh", &ChainTarget::refresh, "point"_a);
  nb::class_<Warmup>(module, "Warmup", "How far warm-up has come.")
      .def_ro("iteration", &Warmup::iteration)
      .def_ro("length", &Warmup::length);
  module.def("acceptance_probability", &acceptance_probability, "log_ratio"_a,
             "min(1, exp(log_ratio)), and 0 for NaN.");
}

}  // namespace bann::python
