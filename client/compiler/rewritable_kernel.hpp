// Makes the cubins of a kernel's rewrites.
#pragma once

#include "client/compiler/cubin_cache.hpp"
#include "client/model/rewrite_offer.hpp"
#include "client/ptx/rewrite/rounding.hpp"

namespace gridtune {

class RewritableKernel {
 public:
  /// For an architecture such as 90. `own_cubin` is the user's build of the kernel. Throws `Error`
  /// if the PTX is empty, cannot be read, or lacks the kernel.
  RewritableKernel(std::string ptx, const std::string& symbol, std::uint32_t architecture,
                   CubinCache cache, std::string_view own_cubin = {});
  RewritableKernel(const RewritableKernel&) = delete;
  RewritableKernel& operator=(const RewritableKernel&) = delete;

  [[nodiscard]] RewriteOffer offer() const;
  /// From the cache if it is there. Throws `Error` in one line.
  [[nodiscard]] Binary compile(const Rewrite& rewrite) const;

 private:
  [[nodiscard]] Binary assemble(std::string ptx) const;
  [[nodiscard]] std::optional<ptx::Fusion> find_fusion(std::string_view own_cubin) const;

  std::string text_;
  ptx::Module module_;
  const ptx::Function* kernel_;
  std::uint32_t architecture_;
  CubinCache cache_;
  std::string obstacle_;               // to any rewrite, besides those in its code
  std::optional<ptx::Fusion> fusion_;  // that the assembler chooses, if it has a choice
};

}  // namespace gridtune
