#include "store/zarr.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>
#include <limits>
#include <numeric>
#include <optional>

#include "bann/hash.hpp"
#include "bann/text.hpp"
#include "bann/version.hpp"
#include "store/json.hpp"

namespace bann {
namespace {

static_assert(std::endian::native == std::endian::little,
              "chunks are written as they lie in memory");

using Shape = std::vector<std::size_t>;
using Names = std::vector<std::string>;

/// Neighbours named "stem[a]", "stem[b]" become one array, labelled a, b.
void add_named(std::vector<DrawArray>& arrays, const char* group,
               std::span<const std::string> names) {
  std::string last_stem;
  for (const auto& name : names) {
    const std::size_t bracket = name.ends_with(']') ? name.find('[') : std::string::npos;
    const std::string stem = file_name(name.substr(0, bracket));
    if (bracket == std::string::npos || stem != last_stem) {
      const std::size_t offset = arrays.back().offset + arrays.back().size();
      arrays.push_back(
          {.group = group, .name = stem, .offset = offset, .boolean = name == "diverging"});
    }
    last_stem = bracket == std::string::npos ? "" : stem;
    if (last_stem.empty()) continue;
    DrawArray& array = arrays.back();
    array.labels.push_back(name.substr(bracket + 1, name.size() - bracket - 2));
    array.dimensions = {stem + "_of"};
    array.shape = {array.labels.size()};
  }
}

/// Flat names, so that an array is one folder.
std::string chunk_name(const Shape& leading, std::size_t rank) {
  std::string name = "c";
  for (std::size_t axis = 0; axis < rank; ++axis) {
    name += fmt::format(".{}", axis < leading.size() ? leading[axis] : 0);
  }
  return name;
}

std::string chunk_path(const std::string& store, const DrawArray& array, std::size_t chain,
                       std::size_t chunk) {
  return fmt::format("{}/{}/{}/{}", store, array.group, array.name,
                     chunk_name({chain, chunk}, array.shape.size() + 2));
}

std::size_t row_bytes(const DrawArray& array) {
  return array.size() * (array.boolean ? 1 : sizeof(double));
}

std::size_t rows_in(const DrawFormat& format, const ChainExtent& extent, std::size_t chunk) {
  return std::min(format.chunk_length, extent.draws - (chunk * format.chunk_length));
}

/// The file of one chunk of an array, if it matches its hash.
std::optional<std::string> sound_bytes(const std::string& path, const DrawFormat& format,
                                       const ChainExtent& extent, std::size_t chunk,
                                       std::size_t array) {
  std::string bytes = std::filesystem::is_regular_file(path) ? read_file(path) : "";
  const std::size_t stride = row_bytes(format.arrays[array]);
  if (bytes.size() != format.chunk_length * stride ||
      hash_bytes({bytes.data(), rows_in(format, extent, chunk) * stride}) !=
          extent.hashes.at((chunk * format.arrays.size()) + array)) {
    return std::nullopt;
  }
  return bytes;
}

template <class T>
Value list_of(const std::vector<T>& items) {
  return Value::list({items.begin(), items.end()});
}

Value named(const char* name, const char* key, Value value) {
  Value configuration = Value::table();
  if (key != nullptr) configuration.set(key, std::move(value));
  return Value::table().set("name", name).set("configuration", configuration);
}

Value node(const char* type) {
  return Value::table()
      .set("zarr_format", 3)
      .set("node_type", type)
      .set("attributes", Value::table());
}

Value consolidated(Value nodes) {
  return Value::table()
      .set("kind", "inline")
      .set("must_understand", false)
      .set("metadata", std::move(nodes));
}

class Metadata {
 public:
  explicit Metadata(std::string store) : store_(std::move(store)) {}

  void array(const std::string& group, const std::string& name, const std::string& type,
             const Names& dimensions, const Shape& shape, const Shape& chunk) {
    if (!nodes_.has(group)) add(group, node("group"));
    const Value fill = type == "float64" ? Value("NaN")
                       : type == "bool"  ? Value(false)
                       : type == "int64" ? Value(0)
                                         : Value("");
    const Value codec =
        type == "string" ? named("vlen-utf8", nullptr, {}) : named("bytes", "endian", "little");
    add(group + "/" + name, node("array")
                                .set("shape", list_of(shape))
                                .set("data_type", type)
                                .set("chunk_grid", named("regular", "chunk_shape", list_of(chunk)))
                                .set("chunk_key_encoding", named("default", "separator", "."))
                                .set("fill_value", fill)
                                .set("codecs", Value::list({codec}))
                                .set("dimension_names", list_of(dimensions)));
  }

  void index(const std::string& group, const std::string& name, std::size_t size) {
    std::vector<std::int64_t> values(size);
    std::iota(values.begin(), values.end(), 0);
    coordinate(group, name, "int64", size, bytes_of<std::int64_t>(values));
  }

  void labels(const std::string& group, const std::string& name, const Names& labels) {
    const auto length = [](std::size_t size) {
      const auto word = static_cast<std::uint32_t>(size);
      return std::string(bytes_of<std::uint32_t>({&word, 1}));
    };
    std::string bytes = length(labels.size());
    for (const auto& label : labels) bytes += length(label.size()) + label;
    coordinate(group, name, "string", labels.size(), bytes);
  }

  void finish() {
    for (Value& one : nodes_.items()) {
      if (one["node_type"].text() == "group")
        one.set("consolidated_metadata", consolidated(Value::table()));
    }
    Value root = node("group").set("consolidated_metadata", consolidated(nodes_));
    root.entry("attributes")
        .set("inference_library", "bann")
        .set("inference_library_version", version())
        .set("bann_format", format_version);
    write_file(store_ + "/zarr.json", json_text(root));
  }

 private:
  void add(const std::string& path, const Value& metadata) {
    write_file(store_ + "/" + path + "/zarr.json", json_text(metadata));
    nodes_.set(path, metadata);
  }

  void coordinate(const std::string& group, const std::string& name, const char* type,
                  std::size_t size, std::string_view bytes) {
    if (nodes_.has(group + "/" + name)) return;
    write_file(fmt::format("{}/{}/{}/c.0", store_, group, name), bytes);
    array(group, name, type, {name}, {size}, {size});
  }

  std::string store_;
  Value nodes_ = Value::table();
};

Shape chunk_shape(const StoredArray& array) {
  Shape shape = array.shape;
  if (shape.size() > 1) shape[0] = 1;
  return shape;
}

}  // namespace

void fail_damaged(const std::string& path) {
  throw std::runtime_error(path +
                           " is missing or damaged. Restore it from a backup, or move that run's "
                           "folder away and run the experiment again; other runs are not affected");
}

std::size_t DrawArray::size() const { return Group{.shape = shape}.size(); }

DrawFormat DrawFormat::of(const Target& target, const Sampler& sampler) {
  DrawFormat format{Columns::of(target, sampler)};
  const auto add_group = [&](const char* place, const Group& group, std::size_t offset) {
    DrawArray array{place, file_name(group.name), group.dimensions, group.shape, {}, offset};
    while (array.dimensions.size() < array.shape.size()) {
      array.dimensions.push_back(fmt::format("{}_dim_{}", array.name, array.dimensions.size()));
    }
    if (!array.shape.empty() && array.dimensions.back() == "input") {
      array.labels = target.data().input_names;
    }
    format.arrays.push_back(std::move(array));
  };
  const char* sampled =
      format.columns.constrained.empty() ? "posterior" : "unconstrained_posterior";
  for (const Group& group : target.layout().groups) add_group(sampled, group, group.offset);
  add_named(format.arrays, "posterior",
            std::span(format.columns.positions).subspan(target.layout().size()));
  add_named(format.arrays, "posterior", format.columns.variances);
  // ArviZ takes a statistic named log_likelihood for that of each observation.
  Names statistics = format.columns.statistics;
  std::ranges::replace(statistics, std::string("log_likelihood"), "total_log_likelihood");
  add_named(format.arrays, "sample_stats", statistics);
  for (const Group& group : target.layout().constrained) {
    add_group("posterior", group, format.arrays.back().offset + format.arrays.back().size());
  }
  // A chunk is padded on disk, so a large model's short chain must not have long ones.
  constexpr std::size_t values_in_memory = std::size_t{1} << 16U;
  format.chunk_length = std::clamp<std::size_t>(values_in_memory / format.columns.size(), 1, 1000);
  return format;
}

void write_metadata(const std::string& store, const DrawFormat& format, std::size_t chains,
                    std::size_t draws, const std::vector<StoredArray>& others) {
  Metadata metadata(store);
  const auto index_draws = [&](const std::string& group) {
    metadata.index(group, "chain", chains);
    metadata.index(group, "draw", draws);
  };
  for (const DrawArray& array : format.arrays) {
    Names dimensions{"chain", "draw"};
    Shape shape{chains, draws};
    Shape chunk{1, format.chunk_length};
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
      dimensions.push_back(array.dimensions[axis]);
      shape.push_back(array.shape[axis]);
      chunk.push_back(array.shape[axis]);
    }
    index_draws(array.group);
    if (!array.labels.empty()) metadata.labels(array.group, dimensions.back(), array.labels);
    metadata.array(array.group, array.name, array.boolean ? "bool" : "float64", dimensions, shape,
                   chunk);
  }
  for (const StoredArray& array : others) {
    const std::string group = file_name(array.group);
    if (std::ranges::count(array.dimensions, "draw") > 0) index_draws(group);
    metadata.array(group, file_name(array.name), "float64", array.dimensions, array.shape,
                   chunk_shape(array));
  }
  metadata.finish();
}

std::string array_path(const std::string& store, const StoredArray& array) {
  return store + "/" + file_name(array.group) + "/" + file_name(array.name);
}

void write_chunks(const std::string& store, const StoredArray& array) {
  const std::size_t size = Group{.shape = chunk_shape(array)}.size();
  for (std::size_t chunk = 0; chunk * size < array.values.size(); ++chunk) {
    write_file(array_path(store, array) + "/" + chunk_name({chunk}, array.shape.size()),
               bytes_of(std::span(array.values).subspan(chunk * size, size)));
  }
}

std::vector<double> read_chunk(const std::string& store, const DrawFormat& format,
                               std::size_t chain, const ChainExtent& extent, std::size_t chunk) {
  const std::size_t width = format.columns.size();
  const std::size_t count = rows_in(format, extent, chunk);
  std::vector<double> rows(count * width);
  for (std::size_t a = 0; a < format.arrays.size(); ++a) {
    const DrawArray& array = format.arrays[a];
    const std::string path = chunk_path(store, array, chain, chunk);
    const std::optional<std::string> sound = sound_bytes(path, format, extent, chunk, a);
    if (!sound) fail_damaged(path);
    const std::string& bytes = *sound;
    const std::size_t stride = row_bytes(array);
    for (std::size_t row = 0; row < count; ++row) {
      double* out = &rows[(row * width) + array.offset];
      if (array.boolean) {
        *out = bytes[row] != 0 ? 1 : 0;
      } else {
        std::memcpy(out, &bytes[row * stride], stride);
      }
    }
  }
  return rows;
}

std::string first_damaged(const std::string& store, const DrawFormat& format, std::size_t chain,
                          const ChainExtent& extent) {
  for (std::size_t chunk = 0; chunk * format.chunk_length < extent.draws; ++chunk) {
    for (std::size_t a = 0; a < format.arrays.size(); ++a) {
      std::string path = chunk_path(store, format.arrays[a], chain, chunk);
      if (!sound_bytes(path, format, extent, chunk, a)) return path;
    }
  }
  return "";
}

ChainWriter::ChainWriter(std::string store, const DrawFormat& format, std::size_t chain,
                         ChainExtent extent)
    : store_(std::move(store)), format_(format), chain_(chain), extent_(std::move(extent)) {
  if (extent_.draws % format.chunk_length != 0) {
    rows_ = read_chunk(store_, format, chain, extent_, extent_.draws / format.chunk_length);
  }
}

void ChainWriter::add(std::span<const double> row) {
  rows_.insert(rows_.end(), row.begin(), row.end());
  if (++extent_.draws % format_.chunk_length != 0) return;
  flush();
  rows_.clear();
}

const ChainExtent& ChainWriter::flush() {
  if (rows_.empty()) return extent_;
  const std::size_t width = format_.columns.size();
  const std::size_t count = rows_.size() / width;
  const std::size_t chunk = (extent_.draws - 1) / format_.chunk_length;
  extent_.hashes.resize(chunk * format_.arrays.size());
  for (const DrawArray& array : format_.arrays) {
    const std::size_t size = array.size();
    std::vector<double> values(format_.chunk_length * size,
                               std::numeric_limits<double>::quiet_NaN());
    for (std::size_t row = 0; row < count; ++row) {
      std::copy_n(&rows_[(row * width) + array.offset], size, &values[row * size]);
    }
    std::string flags;
    if (array.boolean) {
      for (const double value : values) flags += value > 0 ? '\1' : '\0';
    }
    const std::string_view bytes = array.boolean ? flags : bytes_of<double>(values);
    write_file(chunk_path(store_, array, chain_, chunk), bytes);
    extent_.hashes.push_back(hash_bytes(bytes.substr(0, count * row_bytes(array))));
  }
  return extent_;
}

}  // namespace bann
