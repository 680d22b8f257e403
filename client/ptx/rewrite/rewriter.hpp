// Rewrites a kernel so that it runs the same threads in another order that CUDA allows.
// docs/internals/rewrites.md says how.
#pragma once

#include "client/model/rewrite_offer.hpp"
#include "client/ptx/rewrite/rounding.hpp"

namespace gridtune::ptx {

/// Whether any rewrite is offered. This takes far less time than the whole offer.
bool is_rewritable(const Module& module, const Function& kernel);

/// The values of its `sizes` are left at 0.
RewriteOffer offer_rewrites(const Module& module, const Function& kernel);

/// A module with that kernel alone, under the same name. Throws an `Error` with the obstacle if the
/// rewrite is not offered. With a `fusion`, its rounding is pinned first.
std::string rewritten_ptx(const Module& module, const Function& kernel, const Rewrite& rewrite,
                          std::optional<Fusion> fusion = {});

}  // namespace gridtune::ptx
