// Everything that is stored as JSON, in one file because the library is slow to compile.
#include "store/json.hpp"

#include <cmath>
#include <filesystem>
#include <limits>
#include <nlohmann/json.hpp>

#include "bann/error.hpp"
#include "bann/text.hpp"
#include "bann/version.hpp"
#include "store/record.hpp"

namespace bann {
namespace {

using Json = nlohmann::ordered_json;

// JSON has no NaN or infinity: they are null, and {"infinite": ±1}.
Json from_real(double x) { return std::isinf(x) ? Json{{"infinite", x > 0 ? 1 : -1}} : Json(x); }

double to_real(const Json& json) {
  if (json.is_null()) return std::numeric_limits<double>::quiet_NaN();
  if (!json.is_object()) return json.get<double>();
  return json.at("infinite").get<double>() * std::numeric_limits<double>::infinity();
}

Json from_value(const Value& value) {
  Json json = value.is(Value::Type::list) ? Json::array() : Json::object();
  switch (value.type()) {
    case Value::Type::none:
      return nullptr;
    case Value::Type::boolean:
      return value.flag();
    case Value::Type::integer:
      return value.integer();
    case Value::Type::real:
      return from_real(value.real());
    case Value::Type::text:
      return value.text();
    case Value::Type::list:
      for (const Value& item : value.items()) json.push_back(from_value(item));
      break;
    case Value::Type::table:
      for (const auto& key : value.keys()) {
        if (value.has(key)) json[key] = from_value(value[key]);
      }
  }
  return json;
}

Value to_value(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_number() || (json.size() == 1 && json.contains("infinite"))) return to_real(json);
  if (json.is_null()) return {};
  Value value = json.is_array() ? Value::list() : Value::table();
  for (const auto& [key, item] : json.items()) {
    if (json.is_array()) {
      value.push(to_value(item));
    } else {
      value.set(key, to_value(item));
    }
  }
  return value;
}

// Each record lists its fields once, for both directions. Enumerations are stored by number, so new
// members go at their ends.
#define FIELD(name) visit(#name, x.name)
// A record may lack such a field, which then keeps its default.
#define OPTIONAL_FIELD(name) visit(#name, x.name, true)
// clang-format off
void fields(Table& x, auto visit) { FIELD(name); FIELD(title); FIELD(place); FIELD(columns); FIELD(rows); }
void fields(Series& x, auto visit) { FIELD(mark); FIELD(label); FIELD(x); FIELD(y); FIELD(lower); FIELD(upper); FIELD(colour); }
void fields(Axis& x, auto visit) { FIELD(label); FIELD(type); FIELD(categories); }
void fields(Panel& x, auto visit) { FIELD(title); FIELD(x); FIELD(y); FIELD(series); }
void fields(Figure& x, auto visit) { FIELD(name); FIELD(title); FIELD(caption); FIELD(panels); }
void fields(StoredArray& x, auto visit) { FIELD(group); FIELD(name); FIELD(dimensions); FIELD(shape); }
void fields(std::pair<std::string, double>& x, auto visit) { visit("name", x.first); visit("value", x.second); }
void fields(Findings& x, auto visit) {
  FIELD(source); FIELD(headlines); FIELD(warnings); FIELD(notes); FIELD(summary); FIELD(tables);
  FIELD(figures); FIELD(arrays);
}
void fields(StoredEvidence& x, auto visit) {
  FIELD(label); FIELD(method); FIELD(log_evidence); FIELD(std_error); FIELD(reliable);
  FIELD(approximate); FIELD(note); FIELD(cpu_seconds); OPTIONAL_FIELD(lower_bound);
}
void fields(Part& x, auto visit) { FIELD(key); FIELD(evidence); FIELD(findings); }
void fields(Scale& x, auto visit) { FIELD(transformed); FIELD(power); FIELD(offset); FIELD(centre); FIELD(spread); OPTIONAL_FIELD(non_negative); }
void fields(OtherTarget& x, auto visit) { FIELD(name); FIELD(scale); }
void fields(Dataset& x, auto visit) {
  FIELD(input_names); FIELD(input_scales); FIELD(target_name); FIELD(target_scale); FIELD(files);
  FIELD(recipe); OPTIONAL_FIELD(input_variables); OPTIONAL_FIELD(target_kind);
  OPTIONAL_FIELD(classes); OPTIONAL_FIELD(other_targets);
}
void fields(Counts& x, auto visit) { FIELD(evaluations); FIELD(gradients); FIELD(non_finite); }
void fields(Columns& x, auto visit) { FIELD(positions); FIELD(variances); FIELD(statistics); OPTIONAL_FIELD(constrained); }
void fields(DrawArray& x, auto visit) {
  FIELD(group); FIELD(name); FIELD(dimensions); FIELD(shape); FIELD(labels); FIELD(offset);
  FIELD(boolean);
}
void fields(DrawFormat& x, auto visit) { FIELD(columns); FIELD(arrays); FIELD(chunk_length); }
void fields(ChainExtent& x, auto visit) { FIELD(draws); FIELD(hashes); }
void fields(RunRecord& x, auto visit) {
  FIELD(fingerprint); FIELD(key); FIELD(status); FIELD(message); FIELD(settings); FIELD(plugins);
  FIELD(data); FIELD(training_hash); FIELD(starts); FIELD(fit); FIELD(start_seconds);
  FIELD(start_counts); FIELD(start); visit("layout", x.format); FIELD(changes_model);
  FIELD(planned_draws); FIELD(chains); FIELD(findings); FIELD(parts); OPTIONAL_FIELD(modes);
  OPTIONAL_FIELD(hashes); OPTIONAL_FIELD(unseen_mass); OPTIONAL_FIELD(adjusted);
  OPTIONAL_FIELD(markov_chain);
}
// clang-format on
#undef FIELD
#undef OPTIONAL_FIELD

template <class T>
constexpr bool is_plain =
    std::is_integral_v<T> || std::is_enum_v<T> || std::is_same_v<T, std::string>;

template <class T>
Json encode(const T& x) {
  if constexpr (is_plain<T>) {
    return x;
  } else if constexpr (std::is_same_v<T, double>) {
    return from_real(x);
  } else if constexpr (std::is_same_v<T, std::optional<double>>) {
    return x ? from_real(*x) : Json();
  } else if constexpr (std::is_same_v<T, Value>) {
    return from_value(x);
  } else if constexpr (std::is_same_v<T, Cell>) {
    return x.index() == 0 ? from_real(std::get<0>(x)) : Json(std::get<1>(x));
  } else if constexpr (requires { x.begin(); }) {
    Json list = Json::array();
    for (const auto& item : x) list.push_back(encode(item));
    return list;
  } else {
    Json object = Json::object();
    // Room for every field: an ordered object copies its values when it grows.
    object.get_ref<Json::object_t&>().reserve(24);
    fields(const_cast<T&>(x), [&](const char* name, auto& field, bool /*optional*/ = false) {
      object[name] = encode(field);
    });
    return object;
  }
}

template <class T>
void decode(const Json& json, T& x) {
  if constexpr (is_plain<T>) {
    x = json.get<T>();
  } else if constexpr (std::is_same_v<T, double>) {
    x = to_real(json);
  } else if constexpr (std::is_same_v<T, std::optional<double>>) {
    if (!json.is_null()) x = to_real(json);
  } else if constexpr (std::is_same_v<T, Value>) {
    x = to_value(json);
  } else if constexpr (std::is_same_v<T, Cell>) {
    x = json.is_string() ? Cell(json.get<std::string>()) : Cell(to_real(json));
  } else if constexpr (requires { x.begin(); }) {
    x.resize(json.size());
    for (std::size_t i = 0; i < x.size(); ++i) decode(json.at(i), x[i]);
  } else {
    fields(x, [&](const char* name, auto& field, bool optional = false) {
      if (!optional || json.contains(name)) decode(json.at(name), field);
    });
  }
}

std::string text_of(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

/// Null unless the file is an object with a `format`.
Json parse_file(const std::string& path) {
  Json json = Json::parse(read_file(path), nullptr, false);
  if (!json.is_object() || !json["format"].is_number_integer()) json = nullptr;
  return json;
}

}  // namespace

std::string json_text(const Value& value) { return text_of(from_value(value), 1); }

Value read_json(const std::string& path) {
  return std::filesystem::is_regular_file(path) ? to_value(parse_file(path)) : Value();
}

void check_format(const std::string& path, std::int64_t format) {
  if (format <= format_version) return;
  throw InputError(path + " has format " + std::to_string(format) + ", and this bann reads up to " +
                   std::to_string(format_version) + "; use a later bann");
}

std::optional<RunRecord> read_record(const std::string& folder) {
  const std::string path = record_path(folder);
  if (!std::filesystem::exists(path)) return std::nullopt;
  RunRecord record;
  try {
    const Json json = parse_file(path);
    check_format(path, json.at("format").get<std::int64_t>());
    decode(json, record);
  } catch (const Json::exception&) {
    fail_damaged(path);
  }
  return record;
}

void write_record(const std::string& folder, const RunRecord& record) {
  Json json = encode(record);
  json["format"] = format_version;
  write_file(record_path(folder), text_of(json, -1));
}

}  // namespace bann
