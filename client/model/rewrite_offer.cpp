#include "client/model/rewrite_offer.hpp"

namespace gridtune {

std::string obstacle_to(const Rewrite& rewrite, const RewriteOffer& offer) {
  for (const std::string& obstacle :
       {offer.obstacle, std::string{rewrite.problem()},
        rewrite.alternates ? offer.order_obstacle : "",
        rewrite.loop != 0 ? offer.loop_obstacle : "", rewrite.pack > 1 ? offer.pack_obstacle : "",
        rewrite.split > 1 ? offer.split_obstacle : "",
        rewrite.woven_blocks() > 1 ? offer.weave_obstacle : "",
        rewrite.woven(Partners::neighbours) > 1 ? offer.neighbours_obstacle : ""}) {
    if (!obstacle.empty()) {
      return obstacle;
    }
  }
  if (const std::uint32_t threads = rewrite.threads_for_a_block();
      rewrite.pack > 1 && warp_size % threads != 0) {
    if (offer.has_barrier) {
      return "it has a barrier, and its packed blocks would not each lie within one warp";
    }
    // With no barrier, old code may rely on the lockstep of a warp.
    if (offer.has_shared_memory && threads % warp_size != 0) {
      return "it uses shared memory, and packing would cut its warps";
    }
  }
  const bool breaks_warps =
      offer.uses_warps && rewrite.moves_threads() &&
      (rewrite.block.x % warp_size != 0 || rewrite.real_block().x % warp_size != 0);
  return breaks_warps ? "the threads of a warp work together, and its rows are not whole warps"
                      : "";
}

}  // namespace gridtune
