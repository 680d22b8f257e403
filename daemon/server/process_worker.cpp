#include <algorithm>
#include <filesystem>
#include <optional>

#include "client/formats/archive/archive.hpp"
#include "client/protocol/hex.hpp"
#include "client/protocol/json_fields.hpp"
#include "daemon/server/child_process.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// For a process to start and load its libraries, on a busy machine.
constexpr milliseconds process_start = 3s;
/// For CUDA to start, which may wake a GPU and compile PTX, or for the Range Profiler to.
constexpr milliseconds cuda_start = 2min;
/// The worst geometry of a kernel has been measured at 28 times its best.
constexpr double slowest_candidate = 50;
/// For one variant to compile.
constexpr milliseconds compilation = 10min;
/// The Range Profiler replays each launch once for each pass.
constexpr double counter_passes = 16;

/// Each new process has another random address layout, in which a capture may fit.
constexpr int most_tries = 4;

std::string worker_beside_daemon() {
  std::error_code no_proc;
  return fs::read_symlink("/proc/self/exe", no_proc).replace_filename("gridtune-worker");
}

class ProcessWorker final : public Worker {
 public:
  ProcessWorker(const Settings& settings, const Locations& locations, const std::string& gpu,
                ChildList& children)
      : command_{settings.worker.empty() ? worker_beside_daemon() : settings.worker,
                 locations.log(), gpu},
        cache_(locations.cubins()),
        launch_timeout_(settings.launch_timeout),
        named_in_settings_(!settings.worker.empty()),
        children_(children) {}

  std::vector<KernelSpec> inspect(const std::string& plugin,
                                  const Cancellation& cancellation) override {
    const bool is_library = plugin_kind(OpenFile{plugin}) == PluginKind::library;
    return ask<std::vector<KernelSpec>>({.command = WorkerCommand::inspect, .plugin = plugin},
                                        is_library ? process_start : compilation, cancellation);
  }

  void compile(const CodeToCompile& code, const Cancellation& cancellation) override {
    ask_compiler(WorkerCommand::compile, code, cancellation);
  }

  Compiled compiled(const CodeToCompile& code, const Cancellation& cancellation) override {
    Compiled reply = ask_compiler(WorkerCommand::cubin, code, cancellation);
    reply.cubin = from_hex(reply.cubin);
    return reply;
  }

  Probe probe(const Cancellation& cancellation) override {
    return ask<Probe>({.command = WorkerCommand::probe}, cuda_start, cancellation);
  }

  std::vector<Device> gpus(const Cancellation& cancellation) override {
    return ask<std::vector<Device>>({.command = WorkerCommand::gpus}, cuda_start, cancellation);
  }

  GpuLoad load(const Cancellation& cancellation) override {
    return ask<GpuLoad>({.command = WorkerCommand::load}, cuda_start, cancellation);
  }

  std::unique_ptr<Bench> bench(const std::string& plugin, const std::string& kernel,
                               const Parameters& parameters,
                               const Cancellation& cancellation) override {
    return bench_for({.plugin = plugin, .kernel = kernel, .parameters = parameters}, cancellation);
  }

  std::unique_ptr<Bench> capture_bench(const std::string& capture, const std::string& kernel,
                                       const CaptureInput& input,
                                       const Cancellation& cancellation) override {
    return bench_for({.plugin = capture, .kernel = kernel, .capture_input = input}, cancellation);
  }

  void release(const std::string& plugin, const Cancellation& cancellation) override {
    if (running()) {
      ask<Probe>({.command = WorkerCommand::release, .plugin = plugin}, cuda_start, cancellation);
    }
  }

  /// The answer is due within the launch timeout plus `allowance`.
  template <class T>
  T ask(WorkerRequest request, milliseconds allowance, const Cancellation& cancellation,
        int tries = most_tries) {
    request.cache = cache_;
    cancellation.throw_if_requested();
    if (!running()) {
      start();
    }
    const std::string line =
        process_->exchange(dump(request), launch_timeout_ + allowance, cancellation);
    WorkerError error;
    try {
      check_json_nesting(line);
      const Json reply = Json::parse(line);
      if (!reply.contains("error")) {
        return reply.at("result").get<T>();
      }
      reply.at("error").get_to(error);
    } catch (const std::exception& garbage) {
      fail_and_kill("the worker's reply makes no sense: " + json_complaint(garbage));
    }
    if (error.kind == WorkerErrorKind::address_taken && tries > 1) {
      retire();
      return ask<T>(std::move(request), allowance, cancellation, tries - 1);
    }
    raise(error);
  }

  [[nodiscard]] bool running() const { return process_ && process_->ready(); }
  void retire() { process_.reset(); }

  [[noreturn]] void fail_and_kill(const std::string& detail, bool outside = false) {
    process_->kill();
    throw BenchFault(Outcome::crashed, detail, outside);
  }

 private:
  std::unique_ptr<Bench> bench_for(WorkerRequest base, const Cancellation& cancellation);

  Compiled ask_compiler(WorkerCommand command, const CodeToCompile& code,
                        const Cancellation& cancellation) {
    WorkerRequest request{.command = command,
                          .plugin = code.plugin,
                          .parameters = code.parameters,
                          .architecture = code.device.architecture()};
    request.problem.rewrite = code.rewrite;
    return ask<Compiled>(std::move(request), compilation, cancellation);
  }

  void start() {
    if (std::error_code unreadable; !fs::exists(command_.program, unreadable)) {
      throw named_in_settings_
          ? WorkerUnavailable(
                "the worker {} is missing; correct the `worker` setting, or gridtune "
                "was built without the GPU parts",
                command_.program)
          : WorkerUnavailable(
                "there is no {}: gridtune was built without the GPU parts; build it "
                "again with the CUDA toolkit installed",
                command_.program);
    }
    process_.emplace(command_, children_);
  }

  [[noreturn]] void raise(const WorkerError& error) {
    switch (error.kind) {
      case WorkerErrorKind::failed:
      case WorkerErrorKind::address_taken:
        throw BenchRefusal("{}", error.message);
      case WorkerErrorKind::out_of_memory:
        throw SizeUnavailable("{}", error.message);
      case WorkerErrorKind::no_gpu:
        throw WorkerUnavailable("{}", error.message);
      default:
        fail_and_kill(error.message, error.kind == WorkerErrorKind::fault_outside);
    }
  }

  ChildCommand command_;
  std::string cache_;
  milliseconds launch_timeout_;
  bool named_in_settings_;
  ChildList& children_;
  std::optional<ChildProcess> process_;
};

class WorkerBench final : public Bench {
 public:
  /// `base` names the plugin, the kernel, and its variant or input.
  WorkerBench(ProcessWorker& worker, WorkerRequest base, const Cancellation& cancellation)
      : worker_(worker), base_(std::move(base)), cancellation_(cancellation) {}
  ~WorkerBench() override { retire_if_profiled(); }

  Target open() override {
    return worker_.ask<Target>(named({.command = WorkerCommand::open}), cuda_start, cancellation_);
  }

  Prepared prepare(const Problem& problem) override {
    const auto start = std::chrono::steady_clock::now();
    auto prepared =
        ask<Prepared>({.command = WorkerCommand::prepare, .problem = problem}, launches_per_check);
    baseline_ns_ = std::max(baseline_ns_, prepared.baseline_ns);
    preparing_ = std::max(
        preparing_, std::chrono::floor<milliseconds>(std::chrono::steady_clock::now() - start));
    return prepared;
  }

  std::vector<Timing> screen(const Problem& problem, std::span<const Launch> launches,
                             std::uint32_t warm_ups, std::uint32_t rounds) override {
    WorkerRequest request = batch(WorkerCommand::screen, problem, launches);
    request.warm_ups = warm_ups;
    request.rounds = rounds;
    return checked(ask_each<Timing>(request, launches.size(), warm_ups + rounds));
  }

  std::vector<Timing> burst(const Problem& problem, std::span<const Burst> bursts,
                            std::uint32_t rounds) override {
    return checked(ask_each<Timing>({.command = WorkerCommand::burst,
                                     .problem = problem,
                                     .bursts = {bursts.begin(), bursts.end()},
                                     .rounds = rounds},
                                    bursts.size(), longest_burst(bursts) * rounds));
  }

  std::vector<Verdict> verify(const Problem& problem, std::span<const Launch> launches) override {
    return ask_each<Verdict>(batch(WorkerCommand::verify, problem, launches), launches.size(),
                             launches_per_check);
  }

  std::vector<Counters> count(const Problem& problem, std::span<const Launch> launches) override {
    return ask_each<Counters>(batch(WorkerCommand::count, problem, launches), launches.size(),
                              counter_passes);
  }

  RewriteOffer offer_rewrites(const Problem& problem) override {
    return ask<RewriteOffer>({.command = WorkerCommand::rewrites, .problem = problem},
                             launches_per_check);
  }

  Disturbance disturbance() override {
    return ask<Disturbance>({.command = WorkerCommand::disturbance}, 0);
  }

 private:
  static WorkerRequest batch(WorkerCommand command, const Problem& problem,
                             std::span<const Launch> launches) {
    return {.command = command, .problem = problem, .launches = {launches.begin(), launches.end()}};
  }

  [[nodiscard]] WorkerRequest named(WorkerRequest request) const {
    request.plugin = base_.plugin;
    request.kernel = base_.kernel;
    request.parameters = base_.parameters;
    request.capture_input = base_.capture_input;
    return request;
  }

  /// A process that has run the Range Profiler no longer gives accurate times.
  void retire_if_profiled() {
    if (std::exchange(profiled_, false)) {
      worker_.retire();
    }
  }

  template <class T>
  T ask(const WorkerRequest& request, double launches) {
    const bool counting = request.command == WorkerCommand::count;
    if (!counting) {
      retire_if_profiled();
    }
    profiled_ = counting;
    // A new process starts CUDA first, so that a hang in the batch is still noticed early.
    if (!worker_.running()) {
      open();
    }
    const std::chrono::duration<double, std::nano> running{
        std::min(slowest_candidate * baseline_ns_ * launches, 1e15)};
    // The worker may have to prepare the problem again.
    const milliseconds allowance = std::chrono::ceil<milliseconds>(running) + 2 * preparing_;
    const bool reads_code = request.command == WorkerCommand::rewrites || request.problem.rewrite;
    return worker_.ask<T>(named(request),
                          allowance + (counting ? cuda_start : (reads_code ? process_start : 0ms)),
                          cancellation_);
  }

  template <class T>
  std::vector<T> ask_each(const WorkerRequest& request, std::size_t items, double runs_of_each) {
    auto answers = ask<std::vector<T>>(request, static_cast<double>(items) * runs_of_each);
    if (answers.size() != items) {
      worker_.fail_and_kill(
          fmt::format("the worker gave {} answers for {} launches", answers.size(), items));
    }
    return answers;
  }

  /// Whatever a worker says, a time of zero must never win.
  static std::vector<Timing> checked(std::vector<Timing> timings) {
    for (Timing& timing : timings) {
      std::erase_if(timing.samples, [](double ns) { return ns <= 0; });
      if (timing.outcome == Outcome::ok && timing.samples.empty()) {
        timing = {Outcome::untimed, "the worker gave no usable sample"};
      }
    }
    return timings;
  }

  ProcessWorker& worker_;
  WorkerRequest base_;
  const Cancellation& cancellation_;
  // Both are the longest seen so far, since a sweep returns to earlier problems.
  double baseline_ns_ = 0;
  milliseconds preparing_{0};
  bool profiled_ = false;
};

std::unique_ptr<Bench> ProcessWorker::bench_for(WorkerRequest base,
                                                const Cancellation& cancellation) {
  return std::make_unique<WorkerBench>(*this, std::move(base), cancellation);
}

}  // namespace

std::unique_ptr<Worker> make_process_worker(const Settings& settings, const Locations& locations,
                                            const std::string& gpu, ChildList& children) {
  return std::make_unique<ProcessWorker>(settings, locations, gpu, children);
}

}  // namespace gridtune
