#include "client/lib/module_loader.hpp"

#include <array>
#include <memory>

#include <gridtune/gridtune.hpp>

#include "client/cuda/driver.hpp"
#include "client/cuda/driver_prototypes.hpp"

namespace gridtune::client {
namespace {

// The values of cuda.h.
constexpr int relaxed_capture_mode = 2;
constexpr unsigned non_blocking_stream = 1;

/// A first launch may come during the capture of a graph, which forbids some calls by default.
class RelaxedCapture {
 public:
  RelaxedCapture() { exchange(); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { exchange(); }

 private:
  void exchange() { GRIDTUNE_DRIVER(cuThreadExchangeStreamCaptureMode, &mode_); }

  int mode_ = relaxed_capture_mode;
};

int launch_function(void* function, const Launch& launch, void* stream, void** arguments) {
  const auto& [grid, block, shared_bytes] = launch;
  return GRIDTUNE_DRIVER(cuLaunchKernel, function, grid.x, grid.y, grid.z, block.x, block.y,
                         block.z, shared_bytes, stream, arguments, nullptr);
}

void destroy_stream(void* stream) { GRIDTUNE_DRIVER(cuStreamDestroy_v2, stream); }
void unload_module(void* module) { GRIDTUNE_DRIVER(cuModuleUnload, module); }

}  // namespace

ModuleLoader::~ModuleLoader() {
  for (const auto& [hash, module] : modules_) {
    unload_module(module);
  }
}

void ModuleLoader::require(int result, const char* action) const {
  if (result != driver_api::success) {
    throw Exception(GRIDTUNE_CUDA_ERROR,
                    kernel_ + ": cannot " + action + ": " + driver_api::error_text(result));
  }
}

void ModuleLoader::enter_context() {
  void* current = nullptr;
  void* own = context_.load();
  if (GRIDTUNE_DRIVER(cuCtxGetCurrent, &current) != driver_api::success || current == nullptr) {
    if (current = own; current == nullptr) {
      require(GRIDTUNE_DRIVER(cuInit, 0U), "start CUDA");
      require(GRIDTUNE_DRIVER(cuDevicePrimaryCtxRetain, &current, 0), "start CUDA");
    }
    require(GRIDTUNE_DRIVER(cuCtxSetCurrent, current), "enter its context");
  }
  if (own != current && (own != nullptr || !context_.compare_exchange_strong(own, current)) &&
      own != current) {
    throw Exception(GRIDTUNE_CUDA_ERROR,
                    kernel_ + ": it was loaded in another context; open it once for each GPU");
  }
}

void* ModuleLoader::function(const ServedVariant& variant) {
  enter_context();
  void* const known = variant.function.load(std::memory_order_acquire);
  return known != nullptr ? known : load(variant);
}

void* ModuleLoader::load(const ServedVariant& variant) {
  const std::lock_guard lock{mutex_};
  const RelaxedCapture relaxed;
  if (!modules_.contains(variant.source.module)) {
    void* module = nullptr;
    require(GRIDTUNE_DRIVER(cuModuleLoadData, &module, variant.cubin.c_str()), "load its cubin");
    std::unique_ptr<void, void (*)(void*)> loaded{module, unload_module};
    if (!variables_.empty()) {
      void* stream = nullptr;
      require(GRIDTUNE_DRIVER(cuStreamCreate, &stream, non_blocking_stream), "create a stream");
      const std::unique_ptr<void, void (*)(void*)> own{stream, destroy_stream};
      for (const auto& [name, bytes] : variables_) {
        copy_to_variable(module, name, bytes, stream);
      }
    }
    modules_[variant.source.module] = loaded.release();
  }
  void* function = nullptr;
  require(GRIDTUNE_DRIVER(cuModuleGetFunction, &function, modules_.at(variant.source.module),
                          variant.symbol),
          "find it in its cubin");
  if (const auto gpu =
          variant.source.contract.shared_terms[0].factor != 0 ? current_gpu() : std::nullopt) {
    allow_dynamic_shared_bytes(function,
                               gpu->max_shared_bytes - variant.source.function.static_shared_bytes);
  }
  variant.function.store(function, std::memory_order_release);
  return function;
}

const RewrittenFunction& ModuleLoader::load(const ServedRewrite& rewrite,
                                            const ServedVariant& variant) {
  const std::lock_guard lock{mutex_};
  if (rewrite.function == nullptr) {
    const RelaxedCapture relaxed;
    rewrite.function = &rewritten_.emplace_back(
        rewrite.source.rewrite, with_variables_of(variant.function, rewrite.cubin), variant.symbol);
  }
  return *rewrite.function;
}

bool ModuleLoader::launch_rewritten(const ServedRewrite& rewrite, const ServedVariant& variant,
                                    const Launch& asked, void* stream, void** arguments) {
  const std::vector<ArgumentType>& types = variant.source.arguments;
  const auto holds = [&](const FoldedArgument& each) {
    return each.parameter < types.size() && each.lies_within(types[each.parameter].bytes) &&
           each.value_in(arguments[each.parameter]) == each.value;
  };
  if (types.size() >= max_rewritten_parameters || (arguments == nullptr && !types.empty()) ||
      !std::ranges::all_of(rewrite.source.rewrite.folded, holds)) {
    return false;
  }
  const RewrittenFunction* known = rewrite.function.load(std::memory_order_acquire);
  const RewrittenFunction& code = known != nullptr ? *known : load(rewrite, variant);
  const std::optional<Launch> real = code.real_launch(asked, variant.function);
  AskedLaunch last = code.rewrite().last_argument(asked);
  std::array<void*, max_rewritten_parameters> all;
  *std::copy_n(arguments, types.size(), all.begin()) = &last;
  return real && launch_function(code.handle(), *real, stream, all.data()) == driver_api::success;
}

void ModuleLoader::launch(const ServedVariant& variant, const gridtune_launch& launch, void* stream,
                          void** arguments) {
  void* const own = function(variant);
  const Launch asked = Launch::from_c(launch);
  if (std::ranges::none_of(variant.rewrites, [&](const auto& each) {
        return launch_rewritten(*each, variant, asked, stream, arguments);
      })) {
    require(launch_function(own, asked, stream, arguments), "launch it");
  }
}

void ModuleLoader::set_variable(const std::string& name, std::string_view bytes, void* stream) {
  const std::lock_guard lock{mutex_};
  for (const auto& [hash, module] : modules_) {
    enter_context();
    copy_to_variable(module, name, bytes, stream);
  }
  variables_[name] = bytes;
}

void ModuleLoader::copy_to_variable(void* module, const std::string& name, std::string_view bytes,
                                    void* stream) const {
  std::uint64_t address = 0;
  std::size_t room = 0;
  if (GRIDTUNE_DRIVER(cuModuleGetGlobal_v2, &address, &room, module, name.c_str()) ==
      driver_api::not_found) {
    return;  // Only some variants may have it.
  }
  if (bytes.size() > room) {
    throw Exception(GRIDTUNE_INVALID_ARGUMENT,
                    kernel_ + ": " + name + " holds only " + std::to_string(room) + " bytes");
  }
  require(GRIDTUNE_DRIVER(cuMemcpyHtoDAsync_v2, address, bytes.data(), bytes.size(), stream),
          "set a variable");
  require(GRIDTUNE_DRIVER(cuStreamSynchronize, stream), "set a variable");
}

}  // namespace gridtune::client
