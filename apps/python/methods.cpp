// Priors, densities and data written in Python, and the declaring of every kind to a registry.
#include "methods.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "bann/data_source.hpp"
#include "bann/installation.hpp"
#include "bann/model.hpp"
#include "bann/prior.hpp"
#include "bann/registry.hpp"
#include "stream.hpp"

namespace bann::python {
namespace {

/// Calls a LogDensity of _declarations.py, and adds its gradient unless that is empty.
double log_density_of(const nb::object& density, std::span<const double> at,
                      std::span<double> gradient) {
  return in_python([&] {
    if (gradient.empty()) return nb::cast<double>(density.attr("value")(to_array(at)));
    const nb::object both = density.attr("value_and_gradient")(to_array(at));
    const std::vector<double> slopes = to_vector(both[1], gradient.size(), "the gradient");
    std::ranges::transform(gradient, slopes, gradient.begin(), std::plus());
    return nb::cast<double>(both[0]);
  });
}

class PythonPrior final : public Prior {
 public:
  PythonPrior(nb::handle declaration, const Options& options, const PriorContext& context) {
    nb::list groups;
    for (const Group& group : context.model.layout().groups)
      groups.append(nb::make_tuple(group.name, group.offset, group.size()));
    density_ = hold(declaration.attr("make")(to_python(options.table()), groups));
    proper_ = nb::cast<bool>(density_->attr("proper"));
  }

  double log_density(std::span<const double> model, std::span<const double> /*own*/,
                     std::span<double> gradient, std::span<double> /*own_gradient*/) override {
    return log_density_of(*density_, model, gradient);
  }

  void draw(std::span<double> model, std::span<double> own, Rng& rng) override {
    if (!proper_) return Prior::draw(model, own, rng);
    in_python([&] {
      const nb::object drawn = stream_.call(density_->attr("method").attr("draw"), rng);
      std::ranges::copy(to_vector(drawn, model.size(), "the prior's draw"), model.begin());
    });
  }

  bool proper() const override { return proper_; }

 private:
  Shared density_;
  bool proper_ = true;
  Stream stream_;
};

class PythonDensity final : public Model {
 public:
  PythonDensity(nb::handle declaration, const Options& options, const Dataset& /*data*/)
      : density_(hold(declaration.attr("make")(to_python(options.table())))) {
    using Shape = std::tuple<std::string, std::vector<std::string>, std::vector<std::size_t>>;
    for (auto& [name, dimensions, shape] : nb::cast<std::vector<Shape>>(density_->attr("groups")))
      layout_.add({name, Role::other, dimensions, shape});
    layout_.has_outputs = false;
    layout_.has_gradient = nb::cast<bool>(density_->attr("has_gradient"));
    layout_.normalised = nb::cast<bool>(density_->attr("normalised"));
    layout_.lower = to_vector(density_->attr("lower"));
    layout_.upper = to_vector(density_->attr("upper"));
  }

  const Layout& layout() const override { return layout_; }
  void predict(std::span<const double> /*parameters*/, const Rows& /*rows*/,
               std::span<double> /*outputs*/) override {}

  double log_density(std::span<const double> parameters, std::span<double> gradient) override {
    std::ranges::fill(gradient, 0.0);
    return log_density_of(*density_, parameters, gradient);
  }

 private:
  Shared density_;
  Layout layout_;
};

class PythonSource final : public DataSource {
 public:
  PythonSource(nb::handle declaration, const Options& options, const NoContext& /*context*/)
      : source_(hold(declaration.attr("make")(to_python(options.table())))) {}

  DataTable read(Rng& /*rng*/) override {
    return in_python([&] {
      DataTable table{.source = nb::cast<std::string>(source_->attr("source"))};
      for (const nb::handle column : source_->attr("read")()) {
        table.columns.push_back({.name = nb::cast<std::string>(column[0]),
                                 .values = to_vector(column[1]),
                                 .labels = nb::cast<std::vector<std::string>>(column[2]),
                                 .label_numbers = nb::cast<std::vector<std::uint8_t>>(column[3])});
      }
      return table;
    });
  }

 private:
  Shared source_;
};

Option option_of(nb::handle declared) {
  Option option{.name = nb::cast<std::string>(declared.attr("name")),
                .type = nb::cast<Option::Type>(declared.attr("type")),
                .help = nb::cast<std::string>(declared.attr("help")),
                .is_required = nb::cast<bool>(declared.attr("required"))};
  const nb::object fallback = declared.attr("default");
  if (!fallback.is_none()) option.fallback = to_value(fallback);
  return option;
}

template <class Interface, class Make>
void add(Registry& registry, Method method, nb::handle declaration, Make make) {
  registry.add<Interface>(std::move(method),
                          [make, held = hold(nb::borrow(declaration))](
                              const Options& options, typename Interface::Context& context) {
                            return in_python([&] { return make(*held, options, context); });
                          });
}

template <class T>
std::unique_ptr<T> make(nb::handle declaration, const Options& options,
                        typename T::Context& context) {
  return std::make_unique<T>(declaration, options, context);
}

void declare(Registry& registry, nb::handle declaration) {
  const auto text = [&](const char* key) { return nb::cast<std::string>(declaration.attr(key)); };
  const Kind kind = kind_named(text("kind"));
  Method method{.name = text("name"),
                .summary = text("summary"),
                .details = text("details"),
                .defaults = to_value(declaration.attr("defaults")).document(),
                .approximate = text("approximate"),
                .needs = nb::cast<std::vector<Need>>(declaration.attr("needs")),
                .revision = text("revision"),
                // A user's method may start threads, as JAX does, which a fork would lose.
                .survives_fork = kind == Kind::data};
  for (const nb::handle option : declaration.attr("options"))
    method.options.push_back(option_of(option));
  if (kind == Kind::sampler) add<Sampler>(registry, method, declaration, make_sampler);
  if (kind == Kind::prior) add<Prior>(registry, method, declaration, make<PythonPrior>);
  if (kind == Kind::model) add<Model>(registry, method, declaration, make<PythonDensity>);
  if (kind == Kind::data) add<DataSource>(registry, method, declaration, make<PythonSource>);
}

template <class... Arguments>
void declare_all(Registry& registry, const char* function, const Arguments&... arguments) {
  in_python([&] {
    const nb::module_ declarations = nb::module_::import_("bann._declarations");
    for (const nb::handle declaration : declarations.attr(function)(arguments...))
      declare(registry, declaration);
  });
}

bool is_built_in(const std::string& kind, const std::string& name) {
  Registry registry;  // not the installed one, which would ask for Python's methods
  registry.load(installation_prefix() + "/lib/bann");
  return std::ranges::any_of(registry.methods(), [&](const Method& method) {
    return method.kind == kind_named(kind) && method.name == name;
  });
}

}  // namespace

void host_methods(nb::module_& module) {
  module.def("is_built_in", is_built_in, nb::arg("kind"), nb::arg("name"));
  nb::enum_<Need>(module, "Need")
      .value("outputs", Need::outputs)
      .value("one_output", Need::one_output)
      .value("normal_noise", Need::normal_noise)
      .value("gradient", Need::gradient)
      .value("no_bounds", Need::no_bounds);
  nb::enum_<Option::Type>(module, "OptionType")
      .value("flag", Option::Type::flag)
      .value("integer", Option::Type::integer)
      .value("real", Option::Type::real)
      .value("text", Option::Type::text)
      .value("path", Option::Type::path)
      .value("integers", Option::Type::integers)
      .value("reals", Option::Type::reals)
      .value("texts", Option::Type::texts);
  set_host({.declare = [](Registry& registry) { declare_all(registry, "of_session"); },
            .extension = ".py",
            .load = [](const std::string& path,
                       Registry& registry) { declare_all(registry, "of_file", path); }});
}

}  // namespace bann::python
