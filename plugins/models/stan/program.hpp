// A Stan program, compiled and loaded with its data.
#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bann/random.hpp"
#include "cmdstan.hpp"
#include "variables.hpp"
#include "wrapper/interface.hpp"

namespace bann::stan {

/// The text of a JSON file of values; "{}" for an empty path.
std::string read_json(const std::filesystem::path& file);

/// Any number of threads may use one. An error in the program that is no rejection, such as an
/// index out of range, throws std::runtime_error.
class Program {
 public:
  struct Inputs {
    std::filesystem::path file;
    std::filesystem::path data;  ///< may be empty
    unsigned seed = 0;
    bool operator==(const Inputs&) const = default;
  };

  /// The one opened last, unless the inputs or any of the files differ. Throws InputError.
  static std::shared_ptr<const Program> open(const Inputs& inputs);
  explicit Program(Inputs inputs);

  std::size_t dimension() const { return dimension_; }
  const std::vector<Group>& variables() const { return variables_.groups; }
  const std::string& source() const { return translation_.source; }
  const std::string& source_hash() const { return source_hash_; }  ///< of the code and the data
  const std::string& data_hash() const { return data_hash_; }      ///< empty if there are no data

  /// −∞ if Stan rejects the position, and `rejection`, if given, then says why.
  double log_density(std::span<const double> position, std::span<double> gradient,
                     std::string* rejection = nullptr) const;
  void constrain(std::span<const double> position, std::span<double> values, Rng& rng) const;
  /// The position of these values. Parameters that they lack are drawn within `radius` of 0.
  std::vector<double> unconstrain(const std::string& json, double radius, Rng& rng) const;

 private:
  std::string hash_of_files() const;
  /// Shows what was printed, and throws if the call failed. False if it was rejected.
  bool accept(const BannStanReply& reply) const;
  void show(const std::string& printed) const;

  Inputs inputs_;
  Translation translation_;
  std::string files_hash_;
  std::string source_hash_;
  std::string data_hash_;
  const BannStanInterface* interface_ = nullptr;
  std::shared_ptr<void> model_;
  std::size_t dimension_ = 0;
  Variables variables_;
  mutable std::atomic<std::size_t> lines_shown_ = 0;
};

}  // namespace bann::stan
