// Keeps the code that a program gives the driver, and proves its kernels when they are asked for.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "client/inject/kernels/launch_call.hpp"
#include "client/ptx/binaries/cubin_ptx.hpp"
#include "client/ptx/launches/reach.hpp"

namespace gridtune::inject {

struct PtxModule {
  std::string text;
  std::optional<ptx::Module> read;  ///< once a kernel of it is asked for
};

/// A kernel, with the PTX that its machine code was compiled from.
struct KernelCode {
  std::shared_ptr<const PtxModule> module;  ///< null if there is none
  std::optional<ptx::ProvedKernel> proved;
  std::optional<ptx::Reach> reach;
  std::string problem;  ///< why `proved` is empty, with the remedy

  [[nodiscard]] std::string reason() const { return proved ? proved->reason() : problem; }
};

/// All methods are thread-safe.
class ModuleImages {
 public:
  /// `handle` is a CUmodule or a CUlibrary, and `image` is whatever the driver has loaded it from.
  void note_image(void* handle, bool is_library, const void* image);
  void note_file(void* handle, bool is_library, const char* path);
  void forget(void* handle);

  /// For the current context's GPU. The same code gives the same object.
  std::shared_ptr<const KernelCode> code_of(const LaunchCall& call, const std::string& symbol);

 private:
  struct OnArchitecture {
    std::vector<std::shared_ptr<PtxModule>> modules;
    std::string problem;  ///< why a kernel is in none of them
    std::map<std::string, std::shared_ptr<const KernelCode>> kernels;
  };

  struct Image {
    /// Of a module, which ends with its context; a library has none.
    std::optional<unsigned long long> context_id;
    std::vector<std::string_view> parts;  ///< fat binaries, or one cubin, or one module of PTX
    std::deque<std::string> copies;       ///< of those that the program may change or free
    std::mutex mutex;                     ///< for the rest
    std::map<unsigned, OnArchitecture> by_architecture;
  };

  std::shared_ptr<Image> image_of(const LaunchCall& call, const std::string& symbol);
  static ptx::CubinPtx ptx_in(const Image& image, unsigned architecture);

  // The driver is never called under a lock, since `dlclose` comes here with the loader's.
  std::mutex mutex_;
  std::map<void*, std::shared_ptr<Image>> images_;
};

}  // namespace gridtune::inject
