#include "runner/worker.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

#include "bann/error.hpp"
#include "bann/interrupt.hpp"
#include "runner/execute.hpp"

namespace bann {
namespace {

constexpr std::size_t longest_message = 8192;

[[noreturn]] void fail_to_start() {
  throw std::system_error(errno, std::generic_category(), "cannot start a worker");
}

void send_message(int socket, Message::Type type, std::string_view text) {
  std::array<char, longest_message> packet{static_cast<char>(type)};
  const std::size_t length = text.copy(&packet[1], packet.size() - 1);
  send(socket, packet.data(), length + 1, MSG_NOSIGNAL);
}

// For the handler of a crash.
int crash_socket = -1;
const Registry* crash_registry = nullptr;

/// Names the innermost plugin on the stack. The process is lost anyway, so it may take risks.
void name_culprit(int signal) {
  alarm(5);
  std::array<void*, 64> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  for (void* frame : std::span(frames).first(depth)) {
    Dl_info where{};
    if (dladdr(frame, &where) == 0) continue;
    const auto& methods = crash_registry->methods();
    if (std::ranges::any_of(methods,
                            [&](const Method& one) { return one.library == where.dli_fname; })) {
      send_message(crash_socket, Message::Type::crashed, where.dli_fname);
      break;
    }
  }
  raise(signal);
}

void handle_signals(int socket, const Registry& registry) {
  crash_socket = socket;
  crash_registry = &registry;
  void* frame = nullptr;
  backtrace(&frame, 1);                                 // loads the unwinder now
  static std::array<char, std::size_t{1} << 17U> room;  // to report a stack overflow from
  const stack_t stack{room.data(), 0, room.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = name_culprit;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_ONSTACK);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    sigaction(signal, &action, nullptr);
  for (const int signal : {SIGINT, SIGTERM})
    std::signal(signal, [](int) { set_stop_requested(true); });
}

std::string crash_text(const Experiment& experiment, const PlannedRun& run, int status,
                       const std::string& library) {
  const std::string how = WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                              : fmt::format("exit status {}", WEXITSTATUS(status));
  for (const Method& method : experiment.registry().methods()) {
    if (library.empty() || method.library != library) continue;
    return fmt::format("the plugin {} ({} '{}') crashed: {}", library, name_of(method.kind),
                       method.name, how);
  }
  const bool killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  return fmt::format("the process running model '{}' and sampler '{}' died: {}{}",
                     run.settings["model"]["method"].text(),
                     run.settings["sampler"]["method"].text(), how,
                     killed ? ", perhaps for want of memory" : "");
}

}  // namespace

Worker::Worker(const Experiment& experiment, const StudyOptions& options, std::size_t threads)
    : experiment_(experiment), options_(options), threads_(threads) {
  void* memory =
      mmap(nullptr, sizeof *progress_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  progress_ = new (memory) std::atomic<double>(0);
}

Worker::~Worker() {
  if (run_) stop();
  if (socket_ >= 0) reap();
  munmap(progress_, sizeof *progress_);
}

void Worker::spawn() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start();
  if (options_.in_process) {
    thread_ = std::thread(&Worker::serve, this, ends[1]);
    socket_ = ends[0];
    return;
  }
  const pid_t parent = getpid();
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) fail_to_start();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    close(ends[0]);
    handle_signals(ends[1], experiment_.registry());
    serve(ends[1]);
    std::fflush(nullptr);
    _exit(0);
  }
  close(ends[1]);
  process_ = child;
  socket_ = ends[0];
}

int Worker::reap() {
  // Later workers hold copies of this socket, so that closing it would not be seen.
  shutdown(socket_, SHUT_RDWR);
  close(socket_);
  int status = 0;
  if (thread_.joinable()) thread_.join();
  while (process_ != 0 && waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  process_ = 0;
  socket_ = -1;
  return status;
}

void Worker::serve(int socket) const {
  const auto tell = [&](const std::string& text) {
    send_message(socket, Message::Type::note, text);
  };
  std::size_t run = 0;
  // The signals of a program that runs workers as threads may land on any of them.
  while (TEMP_FAILURE_RETRY(recv(socket, &run, sizeof run, 0)) == sizeof run) {
    Message end{Message::Type::done};
    try {
      execute({experiment_, experiment_.runs()[run], options_.directory, threads_,
               options_.checkpoint_every, *progress_},
              tell);
    } catch (const Interrupted&) {
      end = {Message::Type::stopped};
    } catch (const std::exception& error) {
      end = {Message::Type::failed, error.what()};
    } catch (...) {
      end = {Message::Type::failed, "a plugin threw something that is no std::exception"};
    }
    send_message(socket, end.type, end.text);
  }
  close(socket);
}

void Worker::give(std::size_t run) {
  if (socket_ < 0) spawn();
  run_ = run;
  *progress_ = 0;
  send(socket_, &run, sizeof run, MSG_NOSIGNAL);
}

void Worker::stop() const {
  if (process_ != 0) kill(process_, SIGTERM);
  if (thread_.joinable()) set_stop_requested(true);
}

Message Worker::receive() {
  std::array<char, longest_message> packet{};
  const ssize_t length = recv(socket_, packet.data(), packet.size(), 0);
  Message message{Message::Type::crashed};
  if (length > 0)
    message = {static_cast<Message::Type>(packet[0]), {&packet[1], &packet[length - 1] + 1}};
  if (message.type == Message::Type::crashed) {
    message = {Message::Type::failed,
               crash_text(experiment_, experiment_.runs()[*run_], reap(), message.text)};
  }
  if (message.type != Message::Type::note) run_.reset();
  return message;
}

}  // namespace bann
