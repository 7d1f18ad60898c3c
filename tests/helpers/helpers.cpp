#include "helpers.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numbers>
#include <stdexcept>

#include "bann/support/convergence.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "results.hpp"

namespace bann::test {
namespace {

namespace fs = std::filesystem;

// Kept to the end, because targets and runs use their experiment's registry.
const Experiment& experiment_of(const std::string& toml) {
  static std::deque<Experiment> experiments;
  return experiments.emplace_back(Value::parse(toml), "test", std::vector<std::string>{},
                                  registry());
}

}  // namespace

const Registry& registry() {
  static const Registry installed = Registry::installed();
  return installed;
}

std::string shared_path(const std::string& relative) {
  return source_path("../shared/" + relative);
}

Target target_of(const std::string& toml) {
  const Experiment& experiment = experiment_of(toml);
  return experiment.target(experiment.runs().front());
}

Run sample(const std::string& toml) {
  const Experiment& experiment = experiment_of(toml);
  return experiment.sample(experiment.runs().front());
}

Folder::Folder() : path_(fs::temp_directory_path() / "bann-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Folder::write(const std::string& name, const std::string& bytes) const {
  write_file(*this / name, bytes);
  return *this / name;
}

Outcome execute(const std::vector<std::string>& words, const std::string& folder) {
  const Folder streams;
  const pid_t child = fork();
  if (child == 0) {
    dup2(creat((streams / "out").c_str(), 0600), STDOUT_FILENO);
    dup2(creat((streams / "error").c_str(), 0600), STDERR_FILENO);
    if (chdir(folder.c_str()) == 0) replace_process(words);
    _exit(127);
  }
  const int status = exit_status(child);
  return {status, read_file(streams / "out"), read_file(streams / "error")};
}

Outcome bann(std::vector<std::string> arguments, const std::string& folder) {
  arguments.insert(arguments.begin(), build_path("bin/bann"));
  return execute(arguments, folder);
}

std::vector<std::map<std::string, std::string>> parse_csv(const std::string& text) {
  std::vector<std::vector<std::string>> lines{{""}};
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      if (!quoted && i > 0 && text[i - 1] == '"') lines.back().back() += '"';
      quoted = !quoted;
    } else if (quoted || (text[i] != ',' && text[i] != '\n')) {
      lines.back().back() += text[i];
    } else if (text[i] == ',') {
      lines.back().emplace_back();
    } else if (i + 1 < text.size()) {
      lines.push_back({""});
    }
  }
  std::vector<std::map<std::string, std::string>> rows(lines.size() - 1);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t k = 0; k < lines[0].size(); ++k) rows[i][lines[0][k]] = lines[i + 1].at(k);
  }
  return rows;
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

Conjugate conjugate_answer(const Target& target) {
  using namespace support;
  const Rows& rows = target.rows();
  const std::size_t size = target.dimension();
  const double noise = target.noise()->scale;
  // The design matrix, from predictions alone.
  Matrix design(size, rows.size());
  const Matrix unit = Matrix::identity(size);
  for (std::size_t p = 0; p < size; ++p) target.model().predict(unit.row(p), rows, design.row(p));

  Conjugate answer{.mean = std::vector<double>(size)};
  Matrix precision(size, size);
  for (const NormalGroup& group : target.groups()) {
    for (const std::size_t i : group.members) {
      precision(i, i) = 1 / group.variance.scale;
      answer.log_evidence -= std::log(group.variance.scale) / 2;
    }
  }
  add_gram(1 / noise, design, precision);
  Cholesky factor;
  factor.factor(precision);
  multiply(design, rows.target(), answer.mean);
  for (double& value : answer.mean) value /= noise;
  const std::vector<double> projected = answer.mean;
  factor.solve(answer.mean);
  const Matrix covariance = factor.inverse();
  for (std::size_t p = 0; p < size; ++p) answer.variance.push_back(covariance(p, p));
  answer.log_evidence -=
      ((static_cast<double>(rows.size()) * std::log(2 * std::numbers::pi * noise)) +
       factor.log_determinant() + (dot(rows.target(), rows.target()) / noise) -
       dot(projected, answer.mean)) /
      2;
  return answer;
}

double worst_moment_error(const Run& run, const std::vector<double>& mean,
                          const std::vector<double>& variance) {
  double worst = 0;
  const auto compare = [&](const std::vector<double>& values, double exact) {
    const double error = std::abs(support::mean(values) - exact) /
                         support::standard_error(values, run.positions.chains);
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  };
  for (std::size_t p = 0; p < mean.size(); ++p) {
    auto values = run.positions.column(p);
    compare(values, mean[p]);
    for (double& value : values) value = (value - mean[p]) * (value - mean[p]);
    compare(values, variance[p]);
  }
  return worst;
}

}  // namespace bann::test
