#include "client/ptx/rewrite/barriers.hpp"

#include <gridtune/geometry.hpp>

#include "client/ptx/rewrite/cooperation.hpp"

namespace gridtune::ptx {

/// Like a block's barrier, a warp's orders memory and does not wait for threads that have returned.
void separate_barriers(Excerpt& excerpt, std::uint32_t threads) {
  Editor out{excerpt, excerpt.kernel()};
  const Operand lane = out.compute("mov.u32", {symbol("%laneid")});
  const Operand first_lane = out.compute("and.b32", {lane, immediate(warp_size - threads)});
  const Operand lanes =
      out.compute("shl.b32", {immediate((std::int64_t{1} << threads) - 1), first_lane});
  out.edit_body([&](const Operation& operation) {
    out.add(is_barrier(operation) ? Operation{"bar.warp.sync", {lanes}, operation.guard}
                                  : operation);
  });
  out.finish();
}

}  // namespace gridtune::ptx
