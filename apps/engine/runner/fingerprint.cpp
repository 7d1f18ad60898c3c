#include "runner/fingerprint.hpp"

#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "bann/hash.hpp"
#include "bann/text.hpp"
#include "bann/version.hpp"

namespace bann {
namespace {

namespace fs = std::filesystem;

/// The core, the engine and the support libraries, on which every method depends.
const std::string& framework_hash() {
  static const std::string hash = [] {
    std::set<std::string> hashes;
    for (const auto& entry : fs::directory_iterator(installation_prefix() + "/lib")) {
      const std::string name = entry.path().filename();
      if (name.starts_with("libbann") && name.ends_with(".so"))
        hashes.insert(file_hash(entry.path()));
    }
    std::string all;
    for (const auto& one : hashes) all += one;
    return all;
  }();
  return hash;
}

void describe(const Registry& registry, const Value& value, std::string& out) {
  if (value.is(Value::Type::table) || value.is(Value::Type::list)) {
    out += '(';
    for (std::size_t i = 0; i < value.items().size(); ++i) {
      if (value.items()[i].empty()) continue;
      if (i < value.keys().size()) out += value.keys()[i] + '=';
      describe(registry, value.items()[i], out);
    }
    out += ')';
    return;
  }
  if (value.empty()) return;
  if (!value.is(Value::Type::text)) {
    out += value.toml() + ' ';
    return;
  }
  // A file counts by its bytes, so that a folder can be moved.
  std::error_code ignored;
  const std::string& text = value.text();
  const bool file = text.starts_with('/') && fs::is_regular_file(text, ignored);
  out += file ? hash_text(read_file(text)) : value.toml();
  for (const Method& method : registry.methods()) {
    if (method.name != text) continue;
    const bool by_library = method.revision.empty() && !method.library.empty();
    out += by_library ? file_hash(method.library) : method.revision;
  }
  if (text == "auto") describe(registry, registry.defaults()["auto"]["sampler"], out);
}

template <class T>
std::string hash_values(const T& values) {
  return hash_text(bytes_of(std::span<const typename T::value_type>(values)));
}

}  // namespace

std::string hash_of(const Dataset& data) {
  std::string all = hash_values(data.split) + hash_values(data.row_numbers) +
                    hash_values(data.observed) + hash_values(data.times) + hash_values(data.truth) +
                    hash_values(data.persistence) + hash_values(data.all.follows());
  for (std::size_t k = 0; k <= data.all.inputs(); ++k) {
    const bool input = k < data.all.inputs();
    const Scale& scale = input ? data.input_scales[k] : data.target_scale;
    all += (input ? data.input_names[k] : data.target_name) + hash_values(data.all.input(k)) +
           hash_values(std::vector{scale.power, scale.offset, scale.centre, scale.spread});
  }
  return hash_text(all);
}

std::string file_hash(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, std::string> known;
  const std::scoped_lock lock(mutex);
  std::string& hash = known[path];
  if (hash.empty()) hash = hash_text(read_file(path));
  return hash;
}

std::string hash_of(const Registry& registry, const Value& settings) {
  std::string description = framework_hash();
  describe(registry, settings, description);
  return hash_text(description);
}

void fingerprint(const Registry& registry, PlannedRun& run) {
  Value sampling = run.settings;
  for (const char* key : {"replicates", "data", "evidence", "diagnostics"}) sampling.erase(key);
  if (!sampling["chains"].has("target_ess")) sampling.entry("chains").erase("draws");
  sampling.set("data", run.data_hash).set("replicate", run.replicate);
  if (!run.source_hash.empty()) sampling.set("source", run.source_hash);
  run.fingerprint = hash_of(registry, sampling);
  run.key = hash_of(registry, Value::list({run.fingerprint, run.settings["chains"],
                                           run.settings["evidence"], run.settings["diagnostics"]}));
}

}  // namespace bann
