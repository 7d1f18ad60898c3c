#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "bann/kind.hpp"
#include "bann/options.hpp"

namespace bann {

struct Dataset;

/// A method as its plugin declares it.
struct Method {
  using Choose = std::function<Value(const Options&, const Value& given, const Dataset& data)>;

  std::string name;
  std::string summary;  ///< one line
  std::string details;  ///< for `bann describe`: the paper, and any choice or departure
  std::vector<Option> options;
  /// For a model or sampler, TOML that overrides the installed defaults where it is used:
  /// "chains = { warmup = 1000, draws = 1000, thin = 1 }".
  std::string defaults;
  std::string approximate;  ///< why its answers are not exact, if they are not
  /// For a sampler whose draws have a bias, the real option that sets its steps: the bias must
  /// vanish as that goes to 0, which `bann plugin check` tests.
  std::string step_option;
  /// A sampler, initialiser or estimator is refused, and a diagnostic skipped, for a target that
  /// lacks one of these.
  std::vector<Need> needs;
  /// Changes whenever its code or data do, for a method that no library's bytes stand for. Stored
  /// runs of another revision start afresh.
  std::string revision;
  bool survives_fork = true;  ///< if not, studies run on threads and not in worker processes

  // Set by the registry.
  Kind kind = Kind::model;
  std::string library;
  std::function<Component*(const Options& options, const void* context)> construct;
  /// For a method that stands for others, such as the model `auto`: the settings that it chooses,
  /// given what the file set and the training rows. Empty for an ordinary method.
  Choose choose;
};

template <class Interface>
struct Created {
  std::unique_ptr<Interface> instance;
  Value settings;  ///< `method` (never "auto") and every option
};

class Registry;

/// How a program that embeds bann offers methods written in its own language.
struct Host {
  std::function<void(Registry&)> declare;  ///< those that every Registry::installed() has
  std::string extension;                   ///< of the files that `load` takes for plugins
  std::function<void(const std::string& path, Registry&)> load;
};
/// Call it before any registry is made.
void set_host(Host host);

/// The methods that plugins have declared, and the installed defaults.
class Registry {
 public:
  /// With the plugins beside the program and on BANN_PLUGIN_PATH.
  static Registry installed();
  /// Loads a library, or each one in a folder and in its `build`. Failures go to problems().
  void load(const std::string& path);

  /// T is constructed from (const Options&, T::Context&), from (const Options&), or from nothing.
  template <class T>
  void add(Method method) {
    using Context = typename T::Context;
    add<T>(std::move(method), [](const Options& options, Context& context) {
      if constexpr (std::is_constructible_v<T, const Options&, Context&>) {
        return std::make_unique<T>(options, context);
      } else if constexpr (std::is_constructible_v<T, const Options&>) {
        return std::make_unique<T>(options);
      } else {
        return std::make_unique<T>();
      }
    });
  }
  /// `make(options, context)` returns a std::unique_ptr to an Interface. It may capture, and
  /// several threads may call it at once.
  template <class Interface, class Factory>
  void add(Method method, Factory make) {
    using Context = typename Interface::Context;
    method.kind = Interface::kind;
    method.construct = [make = std::move(make)](const Options& options, const void* context) {
      return make(options, *const_cast<Context*>(static_cast<const Context*>(context))).release();
    };
    insert(std::move(method));
  }
  /// Declares a method that has no class: see Method::choose.
  void add_chooser(Kind kind, Method method, Method::Choose choose);

  /// `settings` is a name, or a table of `method` and its options. "auto" takes the first of the
  /// installed choices that does not refuse.
  template <class Interface>
  Created<Interface> resolve(const Value& settings, typename Interface::Context& context) const {
    Value resolved;
    Component* made = construct(Interface::kind, settings, &context, resolved);
    return {std::unique_ptr<Interface>(static_cast<Interface*>(made)), std::move(resolved)};
  }
  template <class Interface>
  std::unique_ptr<Interface> create(const Value& settings,
                                    typename Interface::Context& context) const {
    return resolve<Interface>(settings, context).instance;
  }

  /// Throws InputError, with the near names and the libraries that failed, if there is none.
  const Method& find(Kind kind, const Value& name) const;
  const std::deque<Method>& methods() const { return methods_; }
  const std::vector<std::string>& problems() const { return problems_; }
  const Value& defaults() const { return defaults_; }

 private:
  void insert(Method method);
  void load_library(const std::string& path);
  Component* construct(Kind kind, const Value& settings, const void* context,
                       Value& resolved) const;

  std::deque<Method> methods_;
  std::vector<std::string> libraries_;
  std::vector<std::string> problems_;
  Value defaults_;
};

}  // namespace bann
