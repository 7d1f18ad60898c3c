// References as files, each named by all that it depends on.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numbers>
#include <optional>
#include <sstream>
#include <thread>

#include "bann/error.hpp"
#include "bann/hash.hpp"
#include "reference.hpp"

namespace bann::ranking {
namespace {

namespace fs = std::filesystem;

/// In single precision, since generated data differ in their last bits from one CPU to another.
std::string digest(const Rows& rows) {
  std::vector<float> values;
  for (std::size_t k = 0; k < rows.inputs() + (rows.targets() * (rows.censored() ? 2 : 1)); ++k) {
    values.insert(values.end(), rows.input(k).begin(), rows.input(k).end());
  }
  return fmt::format("{:x} {:x} ", hash_bytes(bytes_of(std::span<const float>(values))),
                     hash_bytes(bytes_of(rows.follows())));
}

/// The density at some fixed points, which tells when the code of a method has changed it.
std::string probes(Target target) {
  Rng rng(0, 0, 0, "reference");
  std::vector<double> position(target.dimension());
  for (double& value : position) value = rng.uniform();
  std::string text = fmt::format("{:.6g}", target.point_at(position).log_density);
  if (target.prior().proper()) {
    text += fmt::format(" {:.4g}", target.draw_from_prior(rng).log_density);
  }
  return text;
}

std::string file_for(const Target& target, const Quantities& quantities, const Options& options) {
  Value settings = target.settings();
  settings.erase("annealing");
  settings.erase("chains");
  Value effort = options.table();
  effort.erase("references");
  const std::string all =
      fmt::format("{}{}{}{}{}{}{}", settings.toml(), target.temperature(), effort.toml(),
                  target.layout().source_hash, digest(target.data().train),
                  digest(quantities.rows()), probes(target));
  return fmt::format("{:016x}.toml", hash_bytes(all));
}

Value list_of(const std::vector<double>& numbers) {
  return Value::list({numbers.begin(), numbers.end()});
}

std::vector<double> numbers_in(const Value& list) {
  std::vector<double> numbers;
  for (const Value& item : list.items()) numbers.push_back(item.real());
  return numbers;
}

std::string document_of(const Reference& reference, const Target& target) {
  Value file = Value::table()
                   .set("problem", target.settings().toml())
                   .set("disagreement", reference.disagreement)
                   .set("mean", list_of(reference.moments.mean))
                   .set("deviation", list_of(reference.moments.deviation))
                   .set("square_deviation", list_of(reference.moments.square_deviation));
  for (const Reference::Route& route : reference.routes) {
    file.entry("route").push(Value::table()
                                 .set("sampler", route.sampler)
                                 .set("evaluations", route.evaluations)
                                 .set("draws", route.draws));
  }
  return file.document();
}

/// Empty if the file is missing or damaged.
std::optional<Reference> read(const fs::path& path, std::size_t size) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  try {
    const Value file = Value::parse(text.str(), path);
    Reference reference{.moments = {numbers_in(file["mean"]), numbers_in(file["deviation"]),
                                    numbers_in(file["square_deviation"])},
                        .disagreement = file["disagreement"].real()};
    for (const Value& route : file["route"].items()) {
      reference.routes.push_back(
          {route["sampler"].text(), route["evaluations"].real(), route["draws"].real()});
    }
    const Moments& found = reference.moments;
    const bool whole = reference.routes.size() == 2 && found.mean.size() == size &&
                       found.deviation.size() == size && found.square_deviation.size() == size;
    return whole ? std::optional(reference) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

fs::path folder_for(const Options& options) {
  if (options.has("references")) return options.text("references");
  for (const auto& [variable, within] : {std::pair("XDG_CACHE_HOME", ""), {"HOME", ".cache"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value == '/') return fs::path(value) / within / "bann/references";
  }
  options.fail("references", "there is no home folder to keep references in; set `references`");
}

/// Lets one run compute a reference while the others wait for it. It is the file that is written.
class Claim {
 public:
  explicit Claim(const fs::path& path)
      : descriptor_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {}
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { close(descriptor_); }

  /// False if the file cannot be written.
  bool wait() const {
    while (descriptor_ >= 0 && flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      check_interrupt();
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    return descriptor_ >= 0;
  }

 private:
  int descriptor_;
};

}  // namespace

Reference reference_for(const Target& target, Quantities& quantities, const Options& options) {
  const Layout& layout = target.layout();
  if (!layout.has_outputs && !layout.known_mean.empty()) {
    Moments known{layout.known_mean, layout.known_variance,
                  std::vector(layout.size(), std::numbers::sqrt2), false};
    for (double& deviation : known.deviation) deviation = std::sqrt(deviation);
    return {known};
  }
  const std::size_t size =
      1 + (layout.has_outputs ? layout.outputs * quantities.rows().size() : layout.size());
  const fs::path path = folder_for(options) / file_for(target, quantities, options);
  std::error_code told_below;
  fs::create_directories(path.parent_path(), told_below);
  const Claim claim(path);
  const bool writable = claim.wait();
  if (const auto stored = read(path, size)) return *stored;
  if (writable) {
    const Reference reference = compute_reference(target, quantities, options);
    if (std::ofstream(path) << document_of(reference, target) << std::flush) return reference;
  }
  options.fail("references", fmt::format("{} cannot be written; set `references` to another folder",
                                         path.string()));
}

}  // namespace bann::ranking
