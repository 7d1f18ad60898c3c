// Compresses the long tail of a skewed input before the first layer sees it. Otherwise most rows
// crowd into a corner of that input's range, where only very large weights can tell them apart.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "bann/options.hpp"
#include "bann/rows.hpp"
#include "bann/support/compression.hpp"
#include "network.hpp"

namespace bann::mlp {

class InputCompression {
 public:
  InputCompression(const Options& options, std::size_t inputs) {
    if (!options.has("compress")) return;
    for (const Value& item : options.value("compress").items()) {
      const Options entry(
          item,
          {Option::integer("input", {}, "").required().at_least(1).at_most(inputs),
           Option::real("from", {}, "").required(), Option::real("width", {}, "").required()},
          "model.compress");
      if (!std::isnormal(entry.real("width"))) entry.fail("width", "'width' must not be zero");
      entries_.push_back({entry.count("input") - 1, {entry.real("from"), entry.real("width")}});
    }
    if (!options.value("compress").is(Value::Type::list)) {
      options.fail("compress", "write compress = [{ input = 1, from = -0.5, width = 0.1 }]");
    }
  }

  bool empty() const { return entries_.empty(); }

  /// `values` are those of `rows` in one precision. The result lasts until the next call.
  template <class T>
  Inputs<T> operator()(const Rows& rows, const T* values) {
    if (empty()) return {{values, rows.stride()}, 0, rows.size()};
    auto& [buffer, size] = std::get<Buffer<T>>(buffers_);
    const std::size_t count = rows.inputs() * rows.stride();
    if (size < count) buffer = zeros<T>(size = count);
    std::copy_n(values, count, buffer.get());
    for (const auto& [input, compression] : entries_) {
      compression.apply(std::span(buffer.get() + (input * rows.stride()), rows.size()));
    }
    return {{buffer.get(), rows.stride()}, 0, rows.size()};
  }

 private:
  struct Entry {
    std::size_t input;
    support::Compression compression;
  };
  template <class T>
  using Buffer = std::pair<hwy::AlignedFreeUniquePtr<T[]>, std::size_t>;

  std::vector<Entry> entries_;
  std::tuple<Buffer<double>, Buffer<float>> buffers_;
};

}  // namespace bann::mlp
