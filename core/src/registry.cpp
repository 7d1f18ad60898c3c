#include "bann/registry.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/dll/shared_library.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>

#include "bann/diagnostic.hpp"
#include "bann/evidence.hpp"
#include "bann/installation.hpp"
#include "bann/plugin.hpp"

namespace bann {
namespace {

namespace fs = std::filesystem;

constexpr std::array<const char*, kind_count> kind_names{"model",       "likelihood", "prior",
                                                         "initialiser", "sampler",    "annealing",
                                                         "evidence",    "diagnostic", "data"};

Host host;

const PluginRecord& open_plugin(const std::string& path) {
  if (path.ends_with(".py")) {
    throw std::runtime_error("it needs the bann that pip installs; see docs/python.md");
  }
  // Never unloaded: the methods' code must outlive every object that they made.
  static auto& libraries = *new std::map<std::string, boost::dll::shared_library>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const auto& library =
      libraries.try_emplace(path, path, boost::dll::load_mode::rtld_now).first->second;
  if (!library.has("bann_plugin")) {
    throw std::runtime_error("it has no symbol bann_plugin; declare its methods in BANN_PLUGIN");
  }
  const PluginRecord& record = *library.get<const PluginRecord*()>("bann_plugin")();
  if (record.api_version != api_version) {
    throw std::runtime_error(
        fmt::format("it was built for API version {}, and this bann has version {}; rebuild it",
                    record.api_version, api_version));
  }
  if (record.library_abi != library_abi) {
    throw std::runtime_error(
        "it was built with another C++ standard library, or with _GLIBCXX_DEBUG; rebuild it with "
        "`bann plugin build`");
  }
  return record;
}

Value options_in(const Value& settings) {
  Value options = settings.is(Value::Type::table) ? settings : Value::table();
  options.place = settings.place;
  options.erase("method");
  return options;
}

/// Null for a kind that is not made for a target.
const Target* target_in(Kind kind, const void* context) {
  if (kind == Kind::evidence) return &static_cast<const EvidenceContext*>(context)->target;
  const bool direct = kind == Kind::sampler || kind == Kind::initialiser;
  return direct ? static_cast<const Target*>(context) : nullptr;
}

/// Keeps from a diagnostic the runs that lack what it needs.
class Screened final : public Diagnostic {
 public:
  Screened(Component* inner, std::vector<Need> needs)
      : inner_(static_cast<Diagnostic*>(inner)), needs_(std::move(needs)) {}
  Findings diagnose(const Run& run, Rng& rng) override {
    return run.target.lacks(needs_).empty() ? inner_->diagnose(run, rng) : Findings();
  }
  Findings compare(const Study& study) override { return inner_->compare(study); }

 private:
  std::unique_ptr<Diagnostic> inner_;
  std::vector<Need> needs_;
};

Component* build(const Method& method, const Value& settings, const void* context,
                 Value& resolved) {
  const std::string owner = fmt::format("{} '{}'", name_of(method.kind), method.name);
  const Options options(options_in(settings), method.options, owner);
  resolved = Value::table().set("method", method.name);
  resolved.place = settings.place;
  for (const auto& key : options.table().keys()) resolved.set(key, options.table()[key]);
  if (method.choose) throw Refusal(owner + " stands for other methods; name one of them here");
  if (const Target* target = target_in(method.kind, context)) {
    const std::string lacking = target->lacks(method.needs);
    if (!lacking.empty()) {
      throw Refusal(fmt::format("{} needs {}; `bann list {}` shows other choices", method.name,
                                lacking, name_of(method.kind)));
    }
  }
  try {
    Component* made = method.construct(options, context);
    const bool screened = method.kind == Kind::diagnostic && !method.needs.empty();
    return screened ? new Screened(made, method.needs) : made;
  } catch (const InputError&) {
    throw;
  } catch (const std::bad_alloc&) {
    settings.fail(owner + " needs more memory than there is; make the problem smaller");
  } catch (const std::exception& error) {
    settings.fail(
        fmt::format("the constructor of {} ({}) threw: {}", owner, method.library, error.what()));
  } catch (const Interrupted&) {
    throw;
  } catch (...) {
    settings.fail(
        fmt::format("the constructor of {} ({}) threw something that is no std::exception", owner,
                    method.library));
  }
}

}  // namespace

const char* name_of(Kind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

Kind kind_named(std::string_view name) {
  for (std::size_t k = 0; k < kind_names.size(); ++k) {
    if (name == kind_names.at(k) || name == std::string(kind_names.at(k)) + "s") {
      return static_cast<Kind>(k);
    }
  }
  throw InputError(fmt::format("there is no kind '{}'{}", name,
                               suggest(name, {kind_names.begin(), kind_names.end()})));
}

std::string installation_prefix() {
  static const std::string prefix = [] {
    static const char anchor = 0;
    Dl_info library{};
    dladdr(&anchor, &library);
    return std::filesystem::canonical(library.dli_fname).parent_path().parent_path().string();
  }();
  return prefix;
}

void set_host(Host given) { host = std::move(given); }

Registry Registry::installed() {
  Registry registry;
  const std::string defaults = installation_prefix() + "/share/bann/defaults.toml";
  std::ifstream file(defaults);
  if (!file) throw InputError("cannot read " + defaults + "; install bann again");
  registry.defaults_ = Value::parse(std::string(std::istreambuf_iterator(file), {}));
  registry.load(installation_prefix() + "/lib/bann");
  const char* variable = std::getenv("BANN_PLUGIN_PATH");
  std::istringstream folders(variable != nullptr ? variable : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty()) registry.load(folder);
  }
  if (host.declare) host.declare(registry);
  return registry;
}

void Registry::load(const std::string& path) {
  std::error_code failure;
  if (!fs::is_directory(path, failure)) {
    load_library(path);
    return;
  }
  std::vector<std::string> files;
  for (const fs::path& folder : {fs::path(path), fs::path(path) / "build"}) {
    for (const auto& entry : fs::directory_iterator(folder, failure)) {
      if (entry.path().extension() == ".so") files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  for (const auto& file : files) load_library(file);
}

void Registry::load_library(const std::string& path) {
  try {
    if (!fs::exists(path)) throw std::runtime_error("there is no such file or folder");
    const std::string library = fs::canonical(path);
    if (std::ranges::count(libraries_, library) > 0) return;
    libraries_.push_back(library);
    Registry declared;
    if (host.load && library.ends_with(host.extension)) {
      host.load(library, declared);
    } else {
      open_plugin(library).declare(declared);
    }
    for (Method& method : declared.methods_) {
      method.library = library;
      insert(std::move(method));
    }
    for (const auto& problem : declared.problems_) problems_.push_back(path + ": " + problem);
  } catch (const std::exception& error) {
    problems_.push_back(fmt::format("{} did not load: {}", path, error.what()));
  } catch (...) {
    problems_.push_back(path + " did not load: it threw something that is no std::exception");
  }
}

void Registry::add_chooser(Kind kind, Method method, Method::Choose choose) {
  method.kind = kind;
  method.choose = std::move(choose);
  insert(std::move(method));
}

void Registry::insert(Method method) {
  const auto twin = std::ranges::find_if(methods_, [&](const Method& other) {
    return other.kind == method.kind && other.name == method.name;
  });
  if (twin == methods_.end()) {
    methods_.push_back(std::move(method));
  } else {
    problems_.push_back(fmt::format("{} '{}' of {} is ignored: {} has that name already; rename it",
                                    name_of(method.kind), method.name, method.library,
                                    twin->library));
  }
}

const Method& Registry::find(Kind kind, const Value& name) const {
  std::vector<std::string> names;
  for (const Method& method : methods_) {
    if (method.kind != kind) continue;
    if (method.name == name.text()) return method;
    names.push_back(method.name);
  }
  std::string message = fmt::format("there is no {} method '{}'{}", name_of(kind), name.text(),
                                    suggest(name.text(), names));
  for (const auto& problem : problems_) message += "\n  " + problem;
  name.fail(message);
}

Component* Registry::construct(Kind kind, const Value& settings, const void* context,
                               Value& resolved) const {
  const Value& name = settings.is(Value::Type::table) ? settings["method"] : settings;
  if (!name.is(Value::Type::text)) {
    settings.fail(fmt::format("the {0} needs `method = \"…\"`; `bann list {0}` shows the choices",
                              name_of(kind)));
  }
  const Value& automatic = defaults_["auto"][name_of(kind)];
  const bool choose = name.text() == "auto" && !automatic.empty();
  std::string reasons;
  for (const Value& choice : choose ? automatic.items() : std::vector{name}) {
    if (choose && std::ranges::none_of(methods_, [&](const Method& method) {
          return method.kind == kind && method.name == choice.text();
        })) {
      continue;
    }
    try {
      return build(find(kind, choice), settings, context, resolved);
    } catch (const Refusal& refusal) {
      reasons += (reasons.empty() ? "" : "; ") + std::string(refusal.what());
    }
  }
  if (choose) reasons = fmt::format("no {} suits `auto` here: {}", name_of(kind), reasons);
  throw Refusal(name.place.empty() ? reasons : name.place + ": " + reasons);
}

}  // namespace bann
