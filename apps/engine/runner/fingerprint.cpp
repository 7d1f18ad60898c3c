#include "runner/fingerprint.hpp"

#include <algorithm>
#include <filesystem>
#include <iterator>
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

/// Of some rows of Dataset::all, as a model sees them.
std::string hash_rows(const Dataset& data, std::span<const std::size_t> rows) {
  const auto of_rows = [&]<class Values>(const Values& values) {
    std::vector<typename Values::value_type> picked;
    for (std::size_t i = 0; i < rows.size() && !values.empty(); ++i)
      picked.push_back(values[rows[i]]);
    return hash_values(picked);
  };
  std::string all = of_rows(data.split) + of_rows(data.observed) + of_rows(data.times) +
                    of_rows(data.all.follows());
  const std::size_t columns =
      data.all.inputs() + (data.all.targets() * (data.all.censored() ? 2 : 1));
  for (std::size_t k = 0; k < columns; ++k) all += of_rows(data.all.input(k));
  return all;
}

/// Of the steps before and between the rows, through which a model that carries a state is run.
std::string hash_between(const Rows& rows) {
  const Rows::Unbroken* series = rows.unbroken();
  std::vector<double> values;
  for (std::size_t step = 0; series != nullptr && step < series->places.back(); ++step) {
    if (std::ranges::binary_search(series->places, step)) continue;
    for (std::size_t k = 0; k < rows.inputs(); ++k) values.push_back(series->rows.input(k)[step]);
  }
  return hash_values(values);
}

std::string hash_scale(const std::string& name, const Scale& scale) {
  return name + hash_values(std::vector{scale.power, scale.offset, scale.centre, scale.spread});
}

}  // namespace

std::string training_hash_of(const Dataset& data) {
  // An initialiser may stop by the validation rows.
  std::vector<std::size_t> rows = data.indices(Split::train);
  std::ranges::copy(data.indices(Split::validation), std::back_inserter(rows));
  std::string all = hash_rows(data, rows) + hash_scale(data.target_name, data.target_scale);
  for (std::size_t k = 0; k < data.all.inputs(); ++k) {
    all += hash_scale(data.input_names[k], data.input_scales[k]);
  }
  for (const OtherTarget& other : data.other_targets) all += hash_scale(other.name, other.scale);
  for (const std::string& label : data.classes) all += hash_text(label);
  return hash_text(all);
}

std::string hash_of(const Dataset& data) {
  return hash_text(training_hash_of(data) + hash_rows(data, data.indices(Split::test)) +
                   hash_values(data.split) + hash_values(data.row_numbers) +
                   hash_values(data.truth) + hash_values(data.persistence) +
                   hash_between(data.all));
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

void fingerprint(const Target& target, const std::string& training_hash, PlannedRun& run) {
  const Registry& registry = target.registry();
  Value sampling = run.settings;
  for (const char* key : {"replicates", "data", "evidence", "diagnostics"}) sampling.erase(key);
  // With either of these, the number of draws changes how they are made.
  if (!sampling["chains"].has("target_ess") && !sampling["chains"].has("evaluations")) {
    sampling.entry("chains").erase("draws");
  }
  sampling.set("data", training_hash).set("replicate", run.replicate);
  if (target.layout().sequential) sampling.set("between", hash_between(target.data().train));
  if (!run.source_hash.empty()) sampling.set("source", run.source_hash);
  run.fingerprint = hash_of(registry, sampling);
  run.key = hash_of(registry, Value::list({run.fingerprint, run.data_hash, run.settings["chains"],
                                           run.settings["evidence"], run.settings["diagnostics"]}));
}

}  // namespace bann
