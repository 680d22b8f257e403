// Between the daemon and a worker: one JSON object per line, one reply per request.
//
// The worker takes no arguments, finds its socket on `worker_socket_fd`, and exits when that
// closes, even in the middle of a kernel. Every request names all that it needs, so a fresh worker
// can answer any of them; the worker keeps its plugins and its last problem only as a cache.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/protocol/model_json.hpp"

namespace gridtune {

inline constexpr int worker_socket_fd = 3;
inline constexpr std::uint32_t worker_protocol_version = 1;

enum class WorkerCommand : std::uint8_t {
  inspect,      ///< plugin -> vector<KernelSpec>; needs no GPU and makes no context
  probe,        ///< -> Probe, of device 0
  open,         ///< plugin, kernel -> Target, on device 0
  prepare,      ///< and problem -> Prepared
  screen,       ///< and launches, warm_ups, rounds -> vector<Timing>
  burst,        ///< and bursts, rounds -> vector<Timing>
  verify,       ///< and launches -> vector<Verdict>
  count,        ///< and launches -> vector<Counters>; replace the worker before it times again
  disturbance,  ///< -> Disturbance, since this was last asked
  gpus,         ///< -> vector<Device>, of all that the worker sees; makes no context
  load,         ///< -> GpuLoad, of device 0; makes no context
  compile,      ///< plugin, parameters, architecture, any rewrite -> Compiled, cached; needs no GPU
  cubin,        ///< the same, and with the cubin in the reply
  release,      ///< plugin -> Probe; unloads the plugin, and frees all buffers on the device
  rewrites,     ///< as `prepare` -> RewriteOffer
};

struct WorkerRequest {
  std::uint32_t protocol = worker_protocol_version;
  WorkerCommand command = WorkerCommand::probe;
  std::string plugin;  ///< an absolute path
  std::string kernel;
  Problem problem;
  std::vector<Launch> launches;
  std::vector<Burst> bursts;
  std::uint32_t warm_ups = 0;
  std::uint32_t rounds = 1;
  Parameters parameters;           ///< of the kernel's variant; none: its default
  std::string cache;               ///< a folder for compiled variants
  std::uint32_t architecture = 0;  ///< such as 90
  CaptureInput capture_input;
};

struct Compiled {
  std::string cubin;  ///< in hex
  std::string ptx;    ///< only of a rewrite
};

struct Probe {
  Device device;
  std::string cupti_problem;  ///< with its remedy; empty if CUPTI works
};

/// What NVML says of a GPU.
struct GpuLoad {
  /// The percentage of up to the last second in which any kernel ran, ours too.
  std::optional<std::uint32_t> utilisation;
  bool throttled = false;
  std::uint64_t free_bytes = 0;
  std::string problem;  ///< why the utilisation is unknown
};

enum class WorkerErrorKind : std::uint8_t {
  failed,         ///< the request cannot be met; the worker goes on
  no_gpu,         ///< no driver or no device
  out_of_memory,  ///< the problem does not fit; the worker goes on
  fault,          ///< the CUDA context is ruined; the worker exits
  fault_outside,  ///< the same, but only once the buffers were flush against an unmapped page
  address_taken,  ///< a capture's address is in use; another process may find it free
};

/// A reply is {"result": ...} or {"error": WorkerError}.
struct WorkerError {
  WorkerErrorKind kind = WorkerErrorKind::failed;
  std::string message;
};

GRIDTUNE_DECLARE_JSON(WorkerCommand);
GRIDTUNE_DECLARE_JSON(WorkerRequest);
GRIDTUNE_DECLARE_JSON(Compiled);
GRIDTUNE_DECLARE_JSON(Probe);
GRIDTUNE_DECLARE_JSON(GpuLoad);
GRIDTUNE_DECLARE_JSON(WorkerErrorKind);
GRIDTUNE_DECLARE_JSON(WorkerError);

}  // namespace gridtune
