// bann-mpi: `bann run` across ranks. Rank 0 hands out runs as ranks come free, and works too: the
// runs are done by each rank's worker processes, so the rank itself has time to answer. Results go
// through the shared file system alone.
#include <fmt/core.h>
#include <mpi.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <thread>

#include "run.hpp"

namespace {

using namespace bann;
using namespace bann::app;

constexpr int claim_tag = 1;
constexpr int finished_tag = 2;
using Packet = std::array<std::uint64_t, 4>;

int rank = 0;
int ranks = 1;
enum class Stage : std::uint8_t { checking, working, ended };
Stage stage = Stage::checking;

/// MPI's own waits spin, and would take a core from the workers.
void wait_for(MPI_Request request) {
  for (int complete = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    MPI_Test(&request, &complete, MPI_STATUS_IGNORE);
    if (complete != 0) return;
  }
}

int from_rank_zero(int value) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
  wait_for(request);
  return value;
}

void send(const Packet& packet, int to, int tag) {
  MPI_Send(packet.data(), packet.size(), MPI_UINT64_T, to, tag, MPI_COMM_WORLD);
}

Packet receive(int from, int tag) {
  Packet packet{};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(packet.data(), packet.size(), MPI_UINT64_T, from, tag, MPI_COMM_WORLD, &request);
  wait_for(request);
  return packet;
}

void print_event(const Progress& progress) {
  if (!progress.event.empty()) fmt::print(stderr, "{}\n", progress.event);
}

class Coordinator {
 public:
  int lead(const Experiment& experiment, StudyOptions options) {
    runs_ = experiment.runs().size();
    options.claim = [&] { return next(); };
    options.on_progress = [&](const Progress& progress) {
      print_event(progress);
      answer();
    };
    add(work_on_study(experiment, options));
    for (answer(); finished_ < ranks; answer()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    total_.interrupted = total_.done + total_.skipped + total_.failed < runs_;
    return conclude(options.directory, total_);
  }

 private:
  std::size_t next() {
    if (next_ < runs_) fmt::print(stderr, "run {} of {} is handed out\n", next_ + 1, runs_);
    return next_++;
  }

  void add(const WorkDone& work) {
    total_.done += work.done;
    total_.skipped += work.skipped;
    total_.failed += work.failed;
    ++finished_;
  }

  void answer() {
    while (true) {
      int waiting = 0;
      MPI_Status status;
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &waiting, &status);
      if (waiting == 0) return;
      const Packet packet = receive(status.MPI_SOURCE, status.MPI_TAG);
      if (status.MPI_TAG == claim_tag) {
        send({next()}, status.MPI_SOURCE, claim_tag);
      } else {
        add({packet[0], packet[1], packet[2]});
      }
    }
  }

  std::size_t runs_ = 0;
  std::size_t next_ = 0;
  int finished_ = 0;
  WorkDone total_;
};

int follow(const Experiment& experiment, StudyOptions options) {
  options.claim = [] {
    send({}, 0, claim_tag);
    return receive(0, claim_tag)[0];
  };
  options.on_progress = print_event;
  const WorkDone work = work_on_study(experiment, options);
  send({work.done, work.skipped, work.failed}, 0, finished_tag);
  return done;
}

int run(const Arguments& arguments) {
  StudyOptions options = study_options(arguments);
  const Experiment experiment = read_experiment(arguments);
  if (arguments.has("dry-run")) {
    print_plan(experiment);
    return done;
  }
  if (rank == 0 && options.fresh) clear_study(experiment, options.directory);
  options.fresh = false;
  if (options.threads == 0) options.threads = 1;
  stage = Stage::working;
  if (rank == 0) from_rank_zero(1);
  const int status =
      rank == 0 ? Coordinator().lead(experiment, options) : follow(experiment, options);
  stage = Stage::ended;
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  Command command = run_command();
  command.run = run;
  std::erase_if(command.flags, [](const Flag& flag) { return flag.name == "shard"; });
  const std::vector<std::string> words(argv + 1, argv + argc);
  // Rank 0 checks the command first, so that a mistake is told once.
  const bool called = rank == 0 || from_rank_zero(0) != 0;
  const int status = called ? dispatch({command}, words) : done;
  if (rank == 0 && stage == Stage::checking) {
    from_rank_zero(0);
  } else if (called && stage != Stage::ended) {
    MPI_Abort(MPI_COMM_WORLD, status);  // the others would wait for this rank for ever
  }
  from_rank_zero(status);  // MPI_Finalize would spin until rank 0 has written the report
  MPI_Finalize();
  return status;
}
