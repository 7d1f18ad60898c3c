#include "program.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cmath>
#include <cstdio>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "bann/error.hpp"
#include "system.hpp"

namespace bann::stan {
namespace {

namespace fs = std::filesystem;

/// Like a plugin, it is never unloaded.
const BannStanInterface* load(const fs::path& library) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = handle != nullptr ? dlsym(handle, "bann_stan_interface") : nullptr;
  if (entry == nullptr) {
    throw InputError(fmt::format("cannot load the compiled program ({}); remove {} and try again",
                                 dlerror(), library.parent_path().string()));
  }
  return reinterpret_cast<decltype(&bann_stan_interface)>(entry)();
}

/// Stan says "Exception: " once for each function that an error has passed through.
std::string message_of(const BannStanReply& reply) {
  constexpr std::string_view prefix = "Exception: ";
  std::string_view text = reply.text;
  while (text.starts_with(prefix)) text.remove_prefix(prefix.size());
  return std::string(text.substr(0, text.find_last_not_of('\n') + 1));
}

}  // namespace

std::string read_json(const fs::path& file) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::string text = file.empty() ? "{}" : contents(file);
  if (text.find('\0') != std::string::npos) {
    throw InputError(file.string() + " is not JSON in UTF-8; save it as that");
  }
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

std::shared_ptr<const Program> Program::open(const Inputs& inputs) {
  // Each chain asks again, and runs that share a program are neighbours.
  static std::mutex mutex;
  static std::shared_ptr<const Program> last;
  const std::scoped_lock lock(mutex);
  if (!last || last->inputs_ != inputs || last->files_hash_ != last->hash_of_files()) {
    last = std::make_shared<Program>(inputs);
  }
  return last;
}

Program::Program(Inputs inputs) : inputs_(std::move(inputs)) {
  contents(inputs_.file);  // says that it is missing more plainly than stanc would
  const std::string json = read_json(inputs_.data);
  const CmdStan cmdstan;
  translation_ = cmdstan.translate(inputs_.file);
  files_hash_ = hash_of_files();
  source_hash_ = digest(translation_.code + json);
  if (!inputs_.data.empty()) data_hash_ = digest(json + std::to_string(inputs_.seed));
  interface_ = load(cmdstan.library(translation_));

  void* model = nullptr;
  const BannStanReply reply = interface_->open(json.c_str(), inputs_.seed, &model, &dimension_);
  if (reply.printed != nullptr) show(reply.printed);
  if (reply.status != BannStanReply::done) {
    const std::string name = inputs_.file.filename();
    throw InputError(
        inputs_.data.empty()
            ? fmt::format("{} cannot start with no data: {}. Name a JSON file in `data`", name,
                          message_of(reply))
            : fmt::format("{} cannot take the data in {}: {}", name, inputs_.data.string(),
                          message_of(reply)));
  }
  model_.reset(model, interface_->close);
  const BannStanReply names = interface_->names(model);
  accept(names);
  variables_ = variables_of(names.text);
}

std::string Program::hash_of_files() const {
  std::string hashes = digest(read_json(inputs_.data));
  for (const fs::path& file : translation_.files) {
    hashes += fs::exists(file) ? digest(contents(file)) : "gone";
  }
  return hashes;
}

double Program::log_density(std::span<const double> position, std::span<double> gradient,
                            std::string* rejection) const {
  double value = 0;
  const BannStanReply reply = interface_->log_density(model_.get(), position.data(), &value,
                                                      gradient.empty() ? nullptr : gradient.data());
  if (accept(reply)) return value;
  if (rejection != nullptr) *rejection = message_of(reply);
  return -HUGE_VAL;
}

void Program::constrain(std::span<const double> position, std::span<double> values,
                        Rng& rng) const {
  std::vector<double> flat(values.size(), NAN);
  const BannStanReply reply =
      interface_->constrain(model_.get(), position.data(), rng(), flat.data());
  if (!accept(reply)) show("A draw's generated quantities are missing: " + message_of(reply));
  for (std::size_t i = 0; i < flat.size(); ++i) values[variables_.places[i]] = flat[i];
}

std::vector<double> Program::unconstrain(const std::string& json, double radius, Rng& rng) const {
  std::vector<double> position(dimension_);
  const BannStanReply reply =
      interface_->unconstrain(model_.get(), json.c_str(), rng(), radius, position.data());
  if (!accept(reply)) throw std::runtime_error(message_of(reply));
  return position;
}

bool Program::accept(const BannStanReply& reply) const {
  if (reply.printed != nullptr) show(reply.printed);
  if (reply.status == BannStanReply::failed) throw std::runtime_error(message_of(reply));
  return reply.status == BannStanReply::done;
}

void Program::show(const std::string& printed) const {
  constexpr std::size_t most_lines = 100;  // a print() in the model block makes millions
  if (lines_shown_ > most_lines) return;
  const std::string name = inputs_.file.filename();
  std::istringstream lines(printed);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t before = lines_shown_++;
    if (before > most_lines) return;
    fmt::print(stderr, "{}: {}\n", name, before < most_lines ? line : "(no more is shown)");
  }
}

}  // namespace bann::stan
