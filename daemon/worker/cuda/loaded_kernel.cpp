#include "daemon/worker/cuda/loaded_kernel.hpp"

#include <algorithm>

#include "client/cuda/driver.hpp"
#include "client/model/text.hpp"
#include "daemon/worker/cuda/module.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

/// The shared memory that a block may have without an opt-in.
constexpr std::uint32_t usual_shared_bytes = 48 * 1024;

std::uint32_t blocks_per_sm(CUfunction function, std::uint32_t threads) {
  int blocks = 0;
  check(GRIDTUNE_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function,
                        static_cast<int>(threads), 0),
        "compute occupancy");
  return static_cast<std::uint32_t>(blocks);
}

}  // namespace

LoadedKernel::LoadedKernel(const Kernel& source, const Device& device)
    : source_(source), max_shared_bytes_(device.max_shared_bytes) {
  const bool dynamic_shared = std::ranges::any_of(
      contract().shared_terms, [](const gridtune_term& term) { return term.factor != 0; });
  const std::vector<Kernel::Instance> instances = source.instances();
  info_ = function(instances.front().function).info;
  info_.max_threads = 0;
  for (const auto& [handle, threads] : instances) {
    Function& instance = function(handle);
    info_.max_threads =
        std::max(info_.max_threads, threads != 0 ? threads : instance.info.max_threads);
    if (dynamic_shared) {
      opt_in(instance);
    }
  }
  for (std::uint32_t threads = warp_size; threads <= max_block_threads; threads += warp_size) {
    const auto own = std::ranges::find(instances, threads, &Kernel::Instance::threads);
    const Function& instance =
        function((own != instances.end() ? *own : instances.front()).function);
    resident_.push_back(
        threads <= instance.info.max_threads ? blocks_per_sm(instance.handle, threads) : 0);
  }
}

Step LoadedKernel::step(CUfunction handle, const Launch& launch,
                        std::span<const std::string_view> arguments) {
  Function& target = function(handle);
  const std::string& symbol = target.info.symbol;
  if (arguments.size() != target.parameter_sizes.size()) {
    throw Error("{} takes {} arguments, and its plugin passes {}", symbol,
                target.parameter_sizes.size(), arguments.size());
  }
  Step step{handle, launch};
  step.arguments.reserve(arguments.size());
  for (std::uint32_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].size() != target.parameter_sizes[i]) {
      throw Error("argument {} of {} has {} bytes, and its plugin passes {}", i + 1, symbol,
                  target.parameter_sizes[i], arguments[i].size());
    }
    step.arguments.emplace_back(arguments[i]);
  }

  if (step.launch.block.volume() > target.info.max_threads) {
    throw Rejection("a block of {} threads is too large: the kernel allows {}",
                    to_text(step.launch.block), target.info.max_threads);
  }
  const std::uint64_t shared =
      std::uint64_t{step.launch.shared_bytes} + target.info.static_shared_bytes;
  if (shared > max_shared_bytes_) {
    throw Rejection("a block needs {} bytes of shared memory, and this GPU allows {}", shared,
                    max_shared_bytes_);
  }
  if (shared > usual_shared_bytes) {
    opt_in(target);
  }
  return step;
}

LoadedKernel::Function& LoadedKernel::function(CUfunction handle) {
  if (const auto found = functions_.find(handle); found != functions_.end()) {
    return found->second;
  }
  const auto info = describe_function(handle);
  if (!info) {
    throw Error(
        "cannot load the device code of \"{}\": the driver does not know the function; is its "
        "plugin built for this GPU?",
        printable(source_.spec().name));
  }
  return functions_[handle] = {handle, *info, parameter_sizes(handle)};
}

void LoadedKernel::opt_in(Function& function) const {
  const std::uint32_t bytes = max_shared_bytes_ - function.info.static_shared_bytes;
  if (!function.opted_in && !allow_dynamic_shared_bytes(function.handle, bytes)) {
    throw Error("the driver refuses {} bytes of dynamic shared memory to {}", bytes,
                function.info.symbol);
  }
  function.opted_in = true;
}

}  // namespace gridtune::worker
