// A plugin of any kind, checked and loaded.
#pragma once

#include <string>
#include <vector>

#include "client/system/files/mapped_file.hpp"
#include "daemon/worker/kernels/failure.hpp"
#include "daemon/worker/kernels/kernel.hpp"

namespace gridtune::worker {

struct KernelPtx {
  std::string text;
  std::string symbol;
  std::string cubin;  ///< that the user's own build has
};

/// No constructor starts CUDA. Its error messages complete a sentence that begins with the path.
class Plugin {
 public:
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;
  virtual ~Plugin() = default;

  [[nodiscard]] const std::vector<KernelSpec>& specs() const { return specs_; }
  [[nodiscard]] bool changed() const { return file_.changed(); }

  /// Runs the checks, and computes the hashes, that take too long for every start of a worker.
  virtual void inspect(const WorkerRequest& /*request*/) {}
  /// Whether it needs memory at certain addresses, so that a worker holds only one such plugin.
  [[nodiscard]] virtual bool holds_addresses() const { return false; }
  virtual void before_context() {}
  /// Loads the kernel of `specs()[index]`, which lasts until `unload`. The context must be current.
  virtual const Kernel& kernel(std::size_t index, const WorkerRequest& request,
                               const DeviceModel& device) = 0;
  /// Compiles a manifest's variant, with no GPU.
  virtual std::string cubin(const WorkerRequest& /*request*/) {
    throw Error("only a manifest can be compiled");
  }
  /// The PTX of the kernel or of the variant that the request names, with no GPU. Its text is empty
  /// if there is none.
  virtual KernelPtx ptx(const WorkerRequest& /*request*/) { return {}; }
  /// Whether so many kernels are loaded that the worker should `unload` them.
  [[nodiscard]] virtual bool should_unload() const { return false; }
  virtual void unload() {}

 protected:
  explicit Plugin(const std::string& path) : file_(path) {}

  [[nodiscard]] std::string_view bytes() const { return file_.bytes(); }
  void add(KernelSpec spec) { specs_.push_back(std::move(spec)); }
  KernelSpec& spec_at(std::size_t index) { return specs_[index]; }

 private:
  MappedFile file_;
  std::vector<KernelSpec> specs_;
};

}  // namespace gridtune::worker
