// A plugin of any kind, checked and loaded.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <gridtune/plugin_abi.h>

#include "daemon/worker/kernels/failure.hpp"
#include "daemon/worker/kernels/hashes/ptx_variables.hpp"
#include "daemon/worker/kernels/mapped_file.hpp"

namespace gridtune::worker {

/// One kernel of a `Plugin`, which must outlive it.
struct PluginKernel {
  const gridtune_plugin* plugin;
  const gridtune_plugin_kernel* abi;
  const KernelSpec* spec;
  std::optional<Variant> variant;  ///< a manifest's, as yet without its function
  /// What the host must fill for the function with this symbol. A capture has none.
  std::function<HostFilledVariables(const std::string& symbol)> variables;
};

/// Constructors start no CUDA, and their errors end a sentence about the file.
class Plugin {
 public:
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;
  virtual ~Plugin() = default;

  [[nodiscard]] const std::vector<KernelSpec>& specs() const { return specs_; }
  [[nodiscard]] bool changed() const { return file_.changed(); }

  /// The checks and hashes that take too long for every start of a worker.
  virtual void inspect(const WorkerRequest& /*request*/) {}
  virtual void before_context() {}
  /// The one at `index` of `specs()`, once the context for `device` is current.
  virtual PluginKernel kernel(std::size_t index, const WorkerRequest& request,
                              const DeviceModel& device) = 0;
  /// Of a manifest's variant. It needs no GPU.
  virtual std::string cubin(const WorkerRequest& /*request*/) {
    throw Error("only a manifest can be compiled");
  }
  /// Whether it holds so many kernels that the worker had better `unload` them.
  [[nodiscard]] virtual bool is_crowded() const { return false; }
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
