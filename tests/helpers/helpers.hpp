// What tests share. A test file includes this and <boost/test/unit_test.hpp>; main() is provided.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "bann/experiment.hpp"

namespace bann::test {

const Registry& registry();

std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);
/// A file under the folder `shared` beside the project. A test that reads one is decorated with
/// needs_shared(), from skips.hpp.
std::string shared_path(const std::string& relative);

/// The target of, or draws from, the first run of an experiment given as TOML.
Target target_of(const std::string& toml);
Run sample(const std::string& toml);

/// A new folder, removed at the end.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  const std::string& path() const { return path_; }
  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& bytes) const;

 private:
  std::string path_;
};

struct Outcome {
  int status = 0;
  std::string out;
  std::string error;
};
/// Runs a program, with no shell, in `folder`.
Outcome execute(const std::vector<std::string>& words, const std::string& folder = ".");
/// Runs the built `bann`.
Outcome bann(std::vector<std::string> arguments, const std::string& folder = ".");

/// The rows of a CSV text, by column name.
std::vector<std::map<std::string, std::string>> parse_csv(const std::string& text);
bool contains(const std::string& text, const std::string& part);

/// The exact posterior of a model that is linear in all its parameters, with fixed variances.
struct Conjugate {
  std::vector<double> mean;
  std::vector<double> variance;
  double log_evidence = 0;
};
Conjugate conjugate_answer(const Target& target);
/// The largest error of the draws' means and variances, in Monte Carlo standard errors.
double worst_moment_error(const Run& run, const std::vector<double>& mean,
                          const std::vector<double>& variance);

}  // namespace bann::test
