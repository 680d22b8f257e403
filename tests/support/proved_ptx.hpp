// A kernel that is proved to take any block, for tests that run no compiler.
#pragma once

namespace gridtune::test {

/// `fill(int* y)` sets one element in each thread.
inline constexpr const char* fill_ptx = R"(
.version 8.0
.target sm_90
.address_size 64
.visible .entry fill(.param .u64 y) {
  .reg .b32 %r<5>;
  .reg .b64 %rd<5>;
  ld.param.u64 %rd1, [y];
  cvta.to.global.u64 %rd2, %rd1;
  mov.u32 %r1, %ctaid.x;
  mov.u32 %r2, %ntid.x;
  mov.u32 %r3, %tid.x;
  mad.lo.s32 %r4, %r1, %r2, %r3;
  mul.wide.u32 %rd3, %r4, 4;
  add.s64 %rd4, %rd2, %rd3;
  st.global.u32 [%rd4], %r4;
  ret;
}
)";

}  // namespace gridtune::test
