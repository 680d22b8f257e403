// Makes the cubins of a kernel's rewrites.
#pragma once

#include "client/compiler/cubin_cache.hpp"
#include "client/model/rewrite_offer.hpp"
#include "client/ptx/syntax/module.hpp"

namespace gridtune {

class RewritableKernel {
 public:
  /// Throws `Error` if the PTX is empty, cannot be read, or lacks the kernel.
  RewritableKernel(std::string ptx, const std::string& symbol);
  RewritableKernel(const RewritableKernel&) = delete;
  RewritableKernel& operator=(const RewritableKernel&) = delete;

  [[nodiscard]] RewriteOffer offer() const;
  /// For an architecture such as 90, from the cache if it is there. Throws `Error` in one line.
  [[nodiscard]] Binary compile(const Rewrite& rewrite, std::uint32_t architecture,
                               const CubinCache& cache) const;

 private:
  std::string text_;
  ptx::Module module_;
  const ptx::Function* kernel_;
};

}  // namespace gridtune
