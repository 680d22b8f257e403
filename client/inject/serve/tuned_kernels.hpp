// Finds out which of a program's functions have winners.
#pragma once

#include <set>

#include "client/inject/kernels/module_images.hpp"
#include "client/inject/serve/load_gate.hpp"
#include "client/lib/handle.hpp"

namespace gridtune::inject {

/// A kernel with a proof, whose symbol is in a table. Its code may still be another.
class TunedKernel {
 public:
  TunedKernel(std::shared_ptr<const KernelCode> code, const LaunchCall& call,
              std::uint32_t max_threads);

  [[nodiscard]] const ptx::ProvedKernel& proved() const { return *code_->proved; }
  /// Null if none can be opened. The call's function is this kernel, in the current context.
  gridtune_handle* handle(const ptx::Freedom& freedom, const LaunchCall& call);
  /// Loads it into the current context, with the variables of the call's function. It lasts as long
  /// as the process. Throws `Error` if too many are loaded, or the gate stays shut.
  const RewrittenFunction& load(const client::ServedRewrite& rewrite, const LaunchCall& call,
                                LoadGate& gate);
  /// Whether the driver takes this grid and block, as far as they decide that.
  [[nodiscard]] bool can_launch(const Launch& launch) const;
  void report_demand();

  const std::string symbol;
  const std::vector<Parameter> parameters;
  const std::vector<ptx::ArgumentBytes> bounding_arguments;

 private:
  std::shared_ptr<const KernelCode> code_;
  std::uint32_t max_threads_;
  std::mutex mutex_;
  std::map<ptx::Freedom, std::unique_ptr<gridtune_handle>> handles_;
  /// By the rewrite, the context's id, and the hash of the cubin with its variables.
  std::map<std::tuple<const void*, unsigned long long, std::uint64_t>,
           std::unique_ptr<RewrittenFunction>>
      rewritten_;
};

/// All methods are thread-safe. None calls the driver under a lock: a first call needs the loader's
/// lock, which a library holds while its constructor launches a kernel.
class TunedKernels {
 public:
  /// Reads the tables' lists of symbols, once.
  explicit TunedKernels(ModuleImages& images);

  /// If not, every launch passes through.
  [[nodiscard]] bool is_active() const { return !symbols_.empty() || switches_.log; }
  /// Whether the machine's GPUs are of several models, so that a kernel has winners for each.
  [[nodiscard]] static bool has_mixed_gpus();
  /// Whether each winner of the function's symbol is a launch with this block that gained nothing.
  /// Such a launch is not worth the time of a proof.
  [[nodiscard]] bool is_best_already(const LaunchCall& call) const;
  /// Null if the function has no winners. A kernel lasts as long as the process.
  TunedKernel* find(const LaunchCall& call);
  void report_demand();

  /// Writes a line to standard error, under GRIDTUNE_LOG.
  void log(const std::string& symbol, const std::string& sentence) const;
  [[nodiscard]] bool logs() const { return switches_.log; }

  LoadGate gate;

 private:
  /// The symbol, the GPU's name, the registers, the most threads and the PTX. A module that is
  /// loaded over and over again then takes no more memory.
  using Key = std::tuple<std::string, std::string, std::uint32_t, std::uint32_t, std::string_view>;

  TunedKernel& kernel_for(const std::shared_ptr<const KernelCode>& code, const LaunchCall& call);

  ModuleImages& images_;
  const client::Switches switches_ = client::read_switches();
  std::map<std::string, std::vector<TableWinner>> symbols_;
  std::string table_problem_;
  std::mutex mutex_;  // for these two
  std::map<Key, std::unique_ptr<TunedKernel>> kernels_;
  std::set<std::pair<std::string, std::string>> logged_;
};

}  // namespace gridtune::inject
