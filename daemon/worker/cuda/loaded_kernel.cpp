#include "daemon/worker/cuda/loaded_kernel.hpp"

#include <algorithm>

#include "client/cuda/driver.hpp"
#include "client/model/text.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

/// What a block may have without an opt-in.
constexpr std::uint32_t usual_shared_bytes = 48 * 1024;

std::uint32_t blocks_per_sm(CUfunction function, std::uint32_t threads) {
  int blocks = 0;
  check(driver().resident_blocks(&blocks, function, static_cast<int>(threads), 0),
        "compute occupancy");
  return static_cast<std::uint32_t>(blocks);
}

/// 0 stands for any block size.
std::uint32_t threads_of(const gridtune_plugin_kernel& kernel, std::uint32_t instance) {
  return kernel.function_threads != nullptr ? kernel.function_threads[instance] : 0;
}

}  // namespace

LoadedKernel::LoadedKernel(const PluginKernel& source, const Device& device)
    : source_(source), max_shared_bytes_(device.max_shared_bytes) {
  const bool dynamic_shared = std::ranges::any_of(
      contract().shared_terms, [](const gridtune_term& term) { return term.factor != 0; });
  info_ = function(abi().functions[0]).info;
  info_.max_threads = 0;
  for (std::uint32_t i = 0; i < abi().function_count; ++i) {
    Function& instance = function(abi().functions[i]);
    const std::uint32_t threads = threads_of(abi(), i);
    info_.max_threads =
        std::max(info_.max_threads, threads != 0 ? threads : instance.info.max_threads);
    if (dynamic_shared) {
      opt_in(instance);
    }
  }
  for (std::uint32_t threads = warp_size; threads <= max_block_threads; threads += warp_size) {
    const Function& instance = instance_for(threads);
    resident_.push_back(
        threads <= instance.info.max_threads ? blocks_per_sm(instance.handle, threads) : 0);
  }
}

HostFilledVariables LoadedKernel::variables_of(const Step& step) const {
  const auto found = std::ranges::find(functions_, step.function,
                                       [](const auto& entry) { return entry.second.handle; });
  return source_.variables && found != functions_.end()
             ? source_.variables(found->second.info.symbol)
             : HostFilledVariables{};
}

Step LoadedKernel::step(const gridtune_step& declared) {
  Function& target = function(declared.function);
  const std::string& symbol = target.info.symbol;
  if (declared.argument_count != target.parameter_sizes.size()) {
    throw Error("{} takes {} arguments, and its plugin passes {}", symbol,
                target.parameter_sizes.size(), declared.argument_count);
  }
  Step step{target.handle, Launch::from_c(declared.launch)};
  step.arguments.reserve(declared.argument_count);
  for (std::uint32_t i = 0; i < declared.argument_count; ++i) {
    if (declared.argument_sizes[i] != target.parameter_sizes[i]) {
      throw Error("argument {} of {} has {} bytes, and its plugin passes {}", i + 1, symbol,
                  target.parameter_sizes[i], declared.argument_sizes[i]);
    }
    step.arguments.emplace_back(static_cast<const char*>(declared.arguments[i]),
                                declared.argument_sizes[i]);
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

std::uint64_t LoadedKernel::variable(const void* symbol, std::uint64_t bytes) const {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  if (const char* problem = source_.plugin->find_symbol(symbol, &address, &size)) {
    throw Error("cannot find a __constant__ or __device__ variable: {}", printable(problem));
  }
  if (bytes > size) {
    throw Error("the plugin copies {} bytes to a device variable of {}", bytes, size);
  }
  return address;
}

LoadedKernel::Function& LoadedKernel::function(const void* host_address) {
  if (const auto found = functions_.find(host_address); found != functions_.end()) {
    return found->second;
  }
  void* handle = nullptr;
  const char* problem = source_.plugin->find_function(host_address, &handle);
  const auto info = problem == nullptr ? describe_function(handle) : std::nullopt;
  if (!info) {
    throw Error("cannot load the device code of \"{}\": {}; is its plugin built for this GPU?",
                printable(source_.spec->name),
                problem != nullptr ? printable(problem) : "the driver does not know the function");
  }
  auto* const loaded = static_cast<CUfunction>(handle);
  return functions_[host_address] = {loaded, *info, parameter_sizes(loaded)};
}

LoadedKernel::Function& LoadedKernel::instance_for(std::uint32_t threads) {
  for (std::uint32_t i = 0; i < abi().function_count; ++i) {
    if (threads_of(abi(), i) == threads) {
      return function(abi().functions[i]);
    }
  }
  return function(abi().functions[0]);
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
