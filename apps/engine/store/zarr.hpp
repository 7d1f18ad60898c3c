// draws.zarr: Zarr version 3, uncompressed, in ArviZ's groups and dimensions.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bann/chain.hpp"
#include "bann/findings.hpp"

namespace bann {

/// An array over chain, draw and `dimensions`, which holds some columns of a chain's rows.
struct DrawArray {
  std::string group;
  std::string name;
  std::vector<std::string> dimensions;
  std::vector<std::size_t> shape;
  std::vector<std::string> labels;  ///< along the last dimension, or none
  std::size_t offset = 0;
  bool boolean = false;

  std::size_t size() const;
};

/// How much of a chain is committed, with the hash of each chunk's committed bytes.
struct ChainExtent {
  std::size_t draws = 0;
  std::vector<std::uint64_t> hashes;  ///< chunk after chunk; in each, array after array
  void state(Archive& archive) { archive(draws, hashes); }
};

struct DrawFormat {
  Columns columns;
  std::vector<DrawArray> arrays;
  std::size_t chunk_length = 0;

  static DrawFormat of(const Target& target, const Sampler& sampler);
};

/// Writes every zarr.json. `others` need no values.
void write_metadata(const std::string& store, const DrawFormat& format, std::size_t chains,
                    std::size_t draws, const std::vector<StoredArray>& others);
/// Writes the chunks of a whole array.
void write_chunks(const std::string& store, const StoredArray& array);
std::string array_path(const std::string& store, const StoredArray& array);

/// The committed rows of one chunk of a chain. Throws if a file does not match its hash.
std::vector<double> read_chunk(const std::string& store, const DrawFormat& format,
                               std::size_t chain, const ChainExtent& extent, std::size_t chunk);

/// The first file of a chain that does not match its hash, or nothing.
std::string first_damaged(const std::string& store, const DrawFormat& format, std::size_t chain,
                          const ChainExtent& extent);

/// Streams a chain's rows to the store, holding one chunk of them.
class ChainWriter {
 public:
  ChainWriter(std::string store, const DrawFormat& format, std::size_t chain, ChainExtent extent);

  void add(std::span<const double> row);
  /// Writes the unfinished chunk too.
  const ChainExtent& flush();

 private:
  std::string store_;
  const DrawFormat& format_;
  std::size_t chain_;
  ChainExtent extent_;
  std::vector<double> rows_;
};

/// For a stored file that is not what was written.
[[noreturn]] void fail_damaged(const std::string& path);

}  // namespace bann
