#include "runner/estimate.hpp"

#include <chrono>
#include <cmath>
#include <filesystem>
#include <functional>
#include <utility>

#include "bann/error.hpp"
#include "bann/evidence.hpp"
#include "runner/analysis.hpp"
#include "runner/resolve.hpp"
#include "runner/team.hpp"

namespace bann {
namespace {

/// Keeps the estimator's state from each point that it reaches, and writes that now and then.
class Resumable {
 public:
  Resumable(const Job& job, const Run& run, const Value& entry, const std::string& key,
            double first, double last)
      : job_(job),
        path_(checkpoint_folder(job.folder()) + "/evidence-" + key),
        team_(job.threads),
        counted_to_(team_.cpu_seconds()),
        target_(run.target),
        rng_(stream_of(job.run, 0, "evidence " + entry["method"].text())) {
    const auto reached = [this, first, last](double share) {
      job_.progress = first + (share * (last - first));
      keep();
    };
    estimator_ = job.experiment.registry().create<EvidenceEstimator>(
        without_label(entry),
        {target_, run.settings["sampler"], std::bind_front(&Team::run, &team_), reached});
  }

  Estimate estimate(const Run& run) {
    restore();
    try {
      Estimate found = estimator_->estimate(run, rng_);
      std::filesystem::remove(path_);
      return found;
    } catch (const Interrupted&) {
      if (!saved_.chain.empty()) write_checkpoint(path_, saved_);
      throw;
    }
  }

  double cpu_seconds() {
    const double now = team_.cpu_seconds();
    return saved_.cpu_seconds += now - std::exchange(counted_to_, now);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void restore() {
    try {
      saved_ = read_checkpoint(path_);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it is only begun again
    }
    if (saved_.chain.empty()) return;
    Archive archive(saved_.chain);
    archive(*estimator_, rng_);
  }

  void keep() {
    Archive archive;
    archive(*estimator_, rng_);
    saved_.chain = archive.bytes();
    cpu_seconds();
    if (std::chrono::duration<double>(Clock::now() - written_at_).count() >=
        job_.checkpoint_every) {
      write_checkpoint(path_, saved_);
      written_at_ = Clock::now();
    }
    check_interrupt();
  }

  const Job& job_;
  std::string path_;
  Team team_;
  double counted_to_;
  Target target_;
  Rng rng_;
  std::unique_ptr<EvidenceEstimator> estimator_;
  Checkpoint saved_;
  Clock::time_point written_at_ = Clock::now();
};

}  // namespace

Part estimate(const Job& job, const Run& run, const Value& entry, std::string key, double first,
              double last) {
  const std::string& label = entry["label"].text();
  const std::string& why_approximate =
      job.experiment.registry().find(Kind::evidence, entry["method"]).approximate;
  Resumable estimator(job, run, entry, key, first, last);
  Estimate found = estimator.estimate(run);
  const bool approximate = !why_approximate.empty();
  if (approximate && found.note.find("approximat") == std::string::npos) {
    found.note = "an approximation: " + (found.note.empty() ? why_approximate : found.note);
  }
  if (const Layout& layout = run.target.layout(); !layout.normalised) {
    if (found.note.ends_with('.')) found.note.pop_back();
    found.note += found.note.empty() ? "" : "; ";
    found.note += "the log of the density's integral, which is ";
    found.note += layout.missing_constants.empty()
                      ? "the evidence only if the model keeps every constant"
                      : "not the evidence: " + layout.missing_constants;
    found.reliable = found.reliable && layout.missing_constants.empty();
  }
  const bool finite = std::isfinite(found.log_evidence) && std::isfinite(found.std_error);
  found.findings.source = label;
  Part part = store_part(job, std::move(key), std::move(found.findings));
  part.evidence = {{label, entry["method"].text(), found.log_evidence, found.std_error,
                    found.reliable && finite && !approximate, approximate, found.note,
                    estimator.cpu_seconds(), found.lower_bound}};
  return part;
}

}  // namespace bann
