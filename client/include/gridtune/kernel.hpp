// The C++ API for CUDA programs, under nvcc or a plain C++17 compiler:
//
//   static gridtune::Kernel tuned{saxpy, saxpy_contract};
//   tuned.launch(n, stream, a, x, y, n);
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <string>

#include <gridtune/fingerprint.hpp>
#include <gridtune/gridtune.hpp>
#include <gridtune/instances.hpp>

namespace gridtune {

/// A kernel with tuned launches, on whichever device is current at each call.
///
/// Its constructor calls nothing and its destructor is trivial, so a static one works from other
/// static constructors and at exit. The price is that its per-device state, some 50 KB, lasts
/// until `close()` or the end of the process: keep one per kernel, not one per launch.
template <class... Parameters>
class Kernel {
 public:
  using Function = void (*)(Parameters...);

  constexpr Kernel(Function function, const Contract& contract,
                   const char* fingerprint = source_fingerprint)
      : Kernel(Instances<Parameters...>{function}, contract, fingerprint) {}

  constexpr Kernel(const Instances<Parameters...>& instances, const Contract& contract,
                   const char* fingerprint = source_fingerprint)
      : instances_(instances), contract_(contract), fingerprint_(fingerprint) {}

  /// The launch for `size`. Skip it if it is `empty()`.
  [[nodiscard]] Answer query(Size size) const { return handle().query(size); }

  /// Launches the kernel, unless there is no work, and returns the launch that it used.
  GRIDTUNE_USES_DEFAULT_STREAM Answer launch(Size size, cudaStream_t stream,
                                             Parameters... arguments) const {
    const Answer answer = query(size);
    launch_with(answer, stream, arguments...);
    return answer;
  }

  /// Launches with an answer that you hold, for arguments that are computed from it.
  GRIDTUNE_USES_DEFAULT_STREAM void launch_with(const Launch& launch, cudaStream_t stream,
                                                Parameters... arguments) const {
    if (launch.empty()) {
      return;
    }
    void* pointers[] = {const_cast<void*>(static_cast<const void*>(&arguments))..., nullptr};
    require(cudaLaunchKernel(instances_.for_block(launch.block), launch.grid, launch.block,
                             pointers, launch.shared_bytes, stream));
  }

  /// The most blocks that a launch for `size` can have, now or after any sweep.
  [[nodiscard]] std::uint64_t max_grid(Size size) const { return handle().max_grid(size); }

  /// Keeps today's answers, on every device, until `freeze(false)`. A device that has not been
  /// used yet keeps the answers that it starts with.
  void freeze(bool frozen = true) {
    frozen_ = frozen;
    for (const auto& slot : handles_) {
      if (const Handle* handle = slot.load()) {
        handle->freeze(frozen);
      }
    }
  }

  /// Why only the default is served on the current device; empty if winners are served.
  [[nodiscard]] std::string explain() const { return handle().explain(); }

  /// Frees the per-device state; call it after `cudaDeviceReset` too. No other thread may be
  /// using the kernel. The next query starts afresh.
  void close() {
    only_handle_ = nullptr;
    delete stand_in_.exchange(nullptr);
    for (auto& slot : handles_) {
      delete slot.exchange(nullptr);
    }
  }

 private:
  using Slot = std::atomic<const Handle*>;

  static constexpr std::size_t max_devices = 64;

  [[noreturn]] void fail(gridtune_status status, const char* cause) const {
    throw Exception(status, std::string{contract_.name != nullptr ? contract_.name : "a kernel"} +
                                ": " + cause);
  }

  void require(cudaError_t error) const {
    if (error != cudaSuccess) {
      fail(GRIDTUNE_CUDA_ERROR, cudaGetErrorString(error));
    }
  }

  /// Whether CUDA has yet to register the kernel (in a static constructor), has shut down (at exit)
  /// or belongs to a parent process. A query still answers then, though nothing can be launched.
  static bool is_out_of_reach(cudaError_t error) {
    return error == cudaErrorInvalidDeviceFunction || error == cudaErrorInvalidSymbol ||
           error == cudaErrorInvalidResourceHandle || error == cudaErrorCudartUnloading ||
           error == cudaErrorInitializationError;
  }

  /// Asking for the current device costs more than the query, so one-GPU processes never ask.
  const Handle& handle() const {
    const Handle* only = only_handle_.load(std::memory_order_acquire);
    return only != nullptr ? *only : handle_of_current_device();
  }

  const Handle& handle_of_current_device() const {
    int device = 0;
    if (const cudaError_t error = cudaGetDevice(&device); error != cudaSuccess) {
      return stand_in(error);
    }
    Slot& slot = handles_.at(static_cast<std::size_t>(device));
    if (const Handle* known = slot.load(std::memory_order_acquire)) {
      return *known;
    }
    for (const auto& instance : instances_) {
      if (instance.function == nullptr) {
        fail(GRIDTUNE_INVALID_ARGUMENT, "its function is a null pointer");
      }
    }
    cudaFunction_t function = nullptr;
    if (const cudaError_t error = cudaGetFuncBySymbol(&function, instances_.first());
        error != cudaSuccess) {
      return stand_in(error);
    }
    const Handle& opened = open(slot, describe(function));
    if (frozen_) {
      opened.freeze();
    }
    int devices = 0;
    if (cudaGetDeviceCount(&devices) == cudaSuccess && devices == 1) {
      only_handle_.store(&opened, std::memory_order_release);
    }
    return opened;
  }

  /// Serves the default for as long as the function cannot be compared with the tuned one.
  const Handle& stand_in(cudaError_t error) const {
    if (!is_out_of_reach(error)) {
      require(error);
    }
    cudaGetLastError();  // The application's own check must not find an error of ours.
    const Handle* known = stand_in_.load(std::memory_order_acquire);
    gridtune_options options{};
    options.default_reason = "CUDA does not know the function, or cannot be used at this point";
    return known != nullptr ? *known : open(stand_in_, options);
  }

  /// Of threads that race, the first fills the slot.
  const Handle& open(Slot& slot, const gridtune_options& options) const {
    auto opened = std::make_unique<Handle>(contract_, options);
    const Handle* first = nullptr;
    return slot.compare_exchange_strong(first, opened.get()) ? *opened.release() : *first;
  }

  gridtune_options describe(cudaFunction_t function) const {
    gridtune_options options{};
    options.function = function;
    options.fingerprint = fingerprint_;
    std::uint32_t launchable = UINT32_MAX;
    for (const auto& instance : instances_) {
      if (instance.threads == 0) {
        continue;
      }
      cudaFuncAttributes attributes{};
      require(cudaFuncGetAttributes(&attributes, instance.address()));
      if (static_cast<std::uint32_t>(attributes.maxThreadsPerBlock) < instance.threads) {
        launchable = std::min(launchable, instance.threads - 1);
      }
      options.max_threads = std::max(options.max_threads, instance.threads);
      opt_in_to_shared_memory(instance.address(), attributes);
    }
    options.max_threads = std::min(options.max_threads, launchable);
    return options;
  }

  /// The library does this for the function that it is given; the other instances need it too.
  void opt_in_to_shared_memory(const void* function, const cudaFuncAttributes& attributes) const {
    if (contract_.shared_terms[0].factor == 0) {
      return;
    }
    int device = 0;
    int limit = 0;
    require(cudaGetDevice(&device));
    require(cudaDeviceGetAttribute(&limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
    require(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 limit - static_cast<int>(attributes.sharedSizeBytes)));
  }

  mutable Slot only_handle_{nullptr};
  Instances<Parameters...> instances_;
  Contract contract_;
  const char* fingerprint_;
  std::atomic<bool> frozen_{false};
  mutable std::array<Slot, max_devices> handles_{};
  mutable Slot stand_in_{nullptr};
};

template <class... Parameters>
Kernel(void (*)(Parameters...), const Contract&) -> Kernel<Parameters...>;
template <class... Parameters>
Kernel(void (*)(Parameters...), const Contract&, const char*) -> Kernel<Parameters...>;

}  // namespace gridtune
