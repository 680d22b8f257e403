// What the service needs of the process that it runs in: time, an event loop, workers and a log.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"
#include "client/protocol/worker_messages.hpp"
#include "daemon/host/cancellation.hpp"
#include "daemon/tuning/measure/bench.hpp"

namespace gridtune {

/// There is no worker program or no GPU, so no other kernel would fare better.
class WorkerUnavailable : public Error {
 public:
  using Error::Error;
};

/// A manifest's variant, or a rewrite of that or of a capture's kernel.
struct CodeToCompile {
  std::string plugin;
  DeviceModel device;
  Parameters parameters;
  std::optional<Rewrite> rewrite;
};

/// Runs plugins' code, for one thread. It outlives the death of any process behind it. Calls
/// block, and throw what a `Bench` throws, `WorkerUnavailable` or `Cancelled`.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  virtual ~Worker() = default;

  virtual std::vector<KernelSpec> inspect(const std::string& plugin,
                                          const Cancellation& cancellation) = 0;
  virtual Probe probe(const Cancellation& cancellation) = 0;
  /// `gpus` and `load` make no CUDA context. Only a device's model, UUID and driver are set.
  virtual std::vector<Device> gpus(const Cancellation& cancellation) = 0;
  virtual GpuLoad load(const Cancellation& cancellation) = 0;
  /// These two need no GPU. `compile` only fills the cache, and `compiled` gives the cubin's bytes.
  virtual void compile(const CodeToCompile& code, const Cancellation& cancellation) = 0;
  virtual Compiled compiled(const CodeToCompile& code, const Cancellation& cancellation) = 0;
  /// The worker and `cancellation` must outlive a bench. Empty `parameters` mean the defaults.
  virtual std::unique_ptr<Bench> bench(const std::string& plugin, const std::string& kernel,
                                       const Parameters& parameters,
                                       const Cancellation& cancellation) = 0;
  virtual std::unique_ptr<Bench> capture_bench(const std::string& capture,
                                               const std::string& kernel, const CaptureInput& input,
                                               const Cancellation& cancellation) = 0;
  /// Unloads the plugin and frees its memory on the GPU, but keeps the context.
  virtual void release(const std::string& plugin, const Cancellation& cancellation) = 0;
};

enum class LogLevel : std::uint8_t { debug, info, warning, error };

/// All methods are thread-safe.
class Host {
 public:
  using Task = std::function<void()>;

  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  /// The time since 1970, which may jump.
  [[nodiscard]] virtual std::chrono::milliseconds wall_time() const = 0;
  [[nodiscard]] virtual std::chrono::steady_clock::time_point steady_time() const = 0;

  /// Tasks run on the service's thread, those of one caller in order.
  virtual void post(Task task) = 0;
  virtual void post_after(std::chrono::milliseconds delay, Task task) = 0;

  /// `gpu` is a UUID, or empty for the first GPU.
  virtual std::unique_ptr<Worker> make_worker(const std::string& gpu) = 0;
  [[nodiscard]] virtual std::vector<std::int64_t> worker_pids() const = 0;

  virtual void log(LogLevel level, const std::string& message) = 0;

  [[nodiscard]] UnixTime unix_time() const {
    return std::chrono::floor<std::chrono::seconds>(wall_time()).count();
  }
};

}  // namespace gridtune
