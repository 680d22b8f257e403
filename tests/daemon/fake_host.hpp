// A host whose clock moves only when told to, and whose GPU is a formula.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <fstream>
#include <map>
#include <mutex>

#include "daemon/host/host.hpp"

namespace gridtune {

inline Target fake_target() {
  Target target{.device = {.model = {"Fake GPU", 9, 0, 8},
                           .uuid = "GPU-unit-" + std::to_string(::getpid()),
                           .l2_bytes = 1 << 20,
                           .threads_per_sm = 2048,
                           .shared_bytes_per_sm = 1 << 16,
                           .max_shared_bytes = 1 << 16},
                .function = {"symbol", 32}};
  for (std::uint32_t warps = 1; warps <= 32; ++warps) {
    target.resident_blocks.push_back(std::min(32U, 64 / warps));
  }
  return target;
}

/// Called on a GPU's thread, with the kernel and the size, before a problem is prepared.
using PrepareHook = std::function<void(const std::string&, const Size&, const Cancellation&)>;

/// What the GPUs' threads see of the machine. Change all but the atomics only while no job runs.
struct FakeMachine {
  PrepareHook before_prepare;
  std::uint32_t wrong_threads = 0;  ///< a block of so many gives 1234.5 in place of 6789.5
  bool has_ptx = false;   ///< so that it can be rewritten; a weave of 4 is then twice as fast
  bool has_race = false;  ///< so that another order of threads gives another result
  std::vector<Device> gpus{fake_target().device};
  std::string dead_gpu;              ///< listed, but it cannot be opened
  std::atomic<int> utilisation = 0;  ///< below 0: unknown
  std::atomic<Disturbance> disturbance = Disturbance::none;
  std::atomic<int> best_threads = 512;
  std::atomic<int> looks = 0;
  std::atomic<int> releases = 0;
  std::atomic<std::uint64_t> free_bytes = 0;
};

/// The best block is twice as fast as one of half its size.
class FakeBench final : public Bench {
 public:
  FakeBench(std::string kernel, std::string gpu, const FakeMachine& machine,
            const Cancellation& cancellation)
      : kernel_(std::move(kernel)),
        gpu_(std::move(gpu)),
        machine_(machine),
        cancellation_(cancellation) {}

  Target open() override {
    if (kernel_ == "broken") {
      throw BenchRefusal("its plugin is broken");
    }
    Target target = fake_target();
    target.device = gpu_.empty() ? machine_.gpus.front()
                                 : *std::ranges::find(machine_.gpus, gpu_, &Device::uuid);
    if (target.device.uuid == machine_.dead_gpu) {
      throw WorkerUnavailable("it has fallen off the bus");
    }
    return target;
  }
  Disturbance disturbance() override { return machine_.disturbance; }
  Prepared prepare(const Problem& problem) override {
    if (machine_.before_prepare) {
      machine_.before_prepare(kernel_, problem.size, cancellation_);
    }
    if (4 * problem.size.x > problem.memory_limit.value_or(UINT64_MAX)) {
      throw SizeUnavailable("it needs more than the memory budget");
    }
    return {.baseline = verify(problem, {&problem.baseline, 1}).front(),
            .baseline_ns = 2e4,
            .bytes = 4 * problem.size.x};
  }
  RewriteOffer offer_rewrites(const Problem&) override {
    return {.obstacle = machine_.has_ptx ? "" : "it has no PTX", .instructions = 30};
  }
  std::vector<Timing> screen(const Problem& problem, std::span<const Launch> launches,
                             std::uint32_t, std::uint32_t rounds) override {
    const double best_ns = problem.rewrite && problem.rewrite->weave == 4 ? 5e3 : 1e4;
    std::vector<Timing> timings;
    for (const Launch& launch : launches) {
      const double off =
          std::abs(std::log2(static_cast<double>(launch.block.volume()) / machine_.best_threads));
      timings.push_back({.samples = std::vector<double>(rounds, best_ns * (1 + off))});
    }
    return timings;
  }
  std::vector<Timing> burst(const Problem& problem, std::span<const Burst> bursts,
                            std::uint32_t rounds) override {
    std::vector<Launch> launches;
    for (const Burst& each : bursts) {
      launches.push_back(each.launch);
    }
    return screen(problem, launches, 0, rounds);
  }
  std::vector<Verdict> verify(const Problem& problem, std::span<const Launch> launches) override {
    std::vector<Verdict> verdicts(launches.size());
    for (std::size_t i = 0; i < launches.size(); ++i) {
      if (launches[i].block.volume() == machine_.wrong_threads ||
          (machine_.has_race && problem.rewrite && problem.rewrite->moves_threads())) {
        verdicts[i] = {
            .flaw = Flaw::wrong_value, .buffer = "y", .expected = "6789.5", .actual = "1234.5"};
      }
    }
    return verdicts;
  }
  std::vector<Counters> count(const Problem&, std::span<const Launch> launches) override {
    return {launches.size(), Counters{.dram_throughput = 90}};
  }

 private:
  std::string kernel_;
  std::string gpu_;
  const FakeMachine& machine_;
  const Cancellation& cancellation_;
};

/// A proved launch of `items` threads in blocks of 64.
inline KernelSpec fake_capture(const std::string& name, std::uint64_t items) {
  const Contract contract = complete(Contract{}.work(per_thread()));
  Contract proved = complete(Contract{}.work(per_thread()).default_block(64));
  proved.axes[0].min_size = items;
  return {.name = name,
          .contract = contract,
          .code_hash = "code",
          .range = {items, items},
          .sizes = {items},
          .kind = PluginKind::capture,
          .capture = {name, {items / 64, 64}, proved}};
}

/// A plugin is a text file with a line "NAME AXES CODE_HASH" for each kernel. With no axes, it is a
/// capture, and the last word is its size.
class FakeWorker final : public Worker {
 public:
  FakeWorker(std::string gpu, FakeMachine& machine, std::function<void()> ended)
      : gpu_(std::move(gpu)), machine_(machine), ended_(std::move(ended)) {}
  ~FakeWorker() override { ended_(); }

  std::vector<KernelSpec> inspect(const std::string& plugin, const Cancellation&) override {
    std::vector<KernelSpec> kernels;
    std::ifstream file{plugin};
    for (KernelSpec spec; file >> spec.name >> spec.contract.dimensions >> spec.code_hash;) {
      kernels.push_back(
          spec.contract.dimensions == 0
              ? fake_capture(spec.name, std::stoull(spec.code_hash))
              : KernelSpec{
                    spec.name, complete(spec.contract), spec.code_hash, "", {1024, 1 << 16}});
    }
    if (kernels.empty()) {
      throw BenchRefusal("{} is no plugin", plugin);
    }
    return kernels;
  }
  Probe probe(const Cancellation&) override { return {fake_target().device}; }
  std::vector<Device> gpus(const Cancellation&) override { return machine_.gpus; }
  GpuLoad load(const Cancellation&) override {
    ++machine_.looks;
    const int percent = machine_.utilisation;
    return percent < 0 ? GpuLoad{.problem = "there is no NVML"}
                       : GpuLoad{.utilisation = percent, .free_bytes = machine_.free_bytes};
  }
  void compile(const CodeToCompile& code, const Cancellation& cancellation) override {
    compiled(code, cancellation);
  }
  Compiled compiled(const CodeToCompile& code, const Cancellation&) override {
    return code.rewrite ? Compiled{"the rewritten cubin", "the rewritten PTX"}
                        : throw BenchRefusal("it has no compiler");
  }
  std::unique_ptr<Bench> bench(const std::string& plugin, const std::string& kernel,
                               const Parameters&, const Cancellation& cancellation) override {
    if (!std::ifstream{plugin}) {
      throw BenchRefusal("{} is gone", plugin);
    }
    return std::make_unique<FakeBench>(kernel, gpu_, machine_, cancellation);
  }
  std::unique_ptr<Bench> capture_bench(const std::string& capture, const std::string& kernel,
                                       const CaptureInput&,
                                       const Cancellation& cancellation) override {
    return bench(capture, kernel, {}, cancellation);
  }
  void release(const std::string&, const Cancellation&) override { ++machine_.releases; }

 private:
  std::string gpu_;
  FakeMachine& machine_;
  std::function<void()> ended_;
};

class FakeHost final : public Host, public FakeMachine {
 public:
  using milliseconds = std::chrono::milliseconds;

  std::atomic<int> workers_made = 0;
  std::atomic<int> workers_ended = 0;

  [[nodiscard]] milliseconds wall_time() const override { return milliseconds{now_ms_}; }
  [[nodiscard]] std::chrono::steady_clock::time_point steady_time() const override {
    return std::chrono::steady_clock::time_point{wall_time()};
  }
  void post(Task task) override {
    const std::lock_guard lock{mutex_};
    tasks_.push_back(std::move(task));
    posted_.notify_one();
  }
  void post_after(milliseconds delay, Task task) override {
    const std::lock_guard lock{mutex_};
    timers_.emplace(wall_time() + delay, std::move(task));
  }
  std::unique_ptr<Worker> make_worker(const std::string& gpu) override {
    ++workers_made;
    return std::make_unique<FakeWorker>(gpu, *this, [this] {
      ++workers_ended;
      post([] {});  // for run_until to look again
    });
  }
  [[nodiscard]] std::vector<std::int64_t> worker_pids() const override { return {}; }
  void log(LogLevel, const std::string&) override {}

  void advance(milliseconds time) {
    now_ms_ += time.count();
    const std::lock_guard lock{mutex_};
    while (!timers_.empty() && timers_.begin()->first <= wall_time()) {
      tasks_.push_back(std::move(timers_.extract(timers_.begin()).mapped()));
    }
    posted_.notify_one();
  }

  /// Runs tasks, and waits for more, until `done`.
  void run_until(const std::function<bool()>& done) {
    while (!done()) {
      std::unique_lock lock{mutex_};
      if (!posted_.wait_for(lock, std::chrono::minutes{1}, [this] { return !tasks_.empty(); })) {
        throw Error("the service has stalled");
      }
      const Task task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    }
  }

  void run_posted() {
    bool reached = false;
    post([&reached] { reached = true; });
    run_until([&reached] { return reached; });
  }

  /// As the death of the daemon does.
  void drop_tasks() {
    const std::lock_guard lock{mutex_};
    tasks_.clear();
    timers_.clear();
  }

 private:
  std::atomic<std::int64_t> now_ms_ = 1'000'000'000;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Task> tasks_;
  std::multimap<milliseconds, Task> timers_;
};

}  // namespace gridtune
