// The rewrites of the kernel that a workload launches.
#pragma once

#include <list>

#include "client/compiler/rewritable_kernel.hpp"
#include "daemon/worker/cuda/workload.hpp"

namespace gridtune::worker {

/// Its `sizes` have the baseline's values, and are only those that all known calls agree on.
RewriteOffer offer_for(const Workload& workload, const RewritableKernel& code);

/// Keeps the most recent ones loaded.
class RewrittenFunctions {
 public:
  /// The function lasts until the next call. Throws `Error` if it cannot be made.
  const RewrittenFunction& load(const Rewrite& rewrite, const Workload& workload,
                                const RewritableKernel& code);
  /// Call this before the kernels that they stand for are unloaded.
  void clear() { loaded_.clear(); }

 private:
  struct Loaded {
    Loaded(CUfunction of, const Rewrite& rewrite, const std::string& cubin,
           const std::string& symbol)
        : original(of), function(rewrite, cubin, symbol) {}

    CUfunction original;
    RewrittenFunction function;
  };

  std::list<Loaded> loaded_;
};

}  // namespace gridtune::worker
