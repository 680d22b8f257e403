// The emulator is the referee of the other tests, so it must find the faults that it claims to.
#include "tests/client/ptx/rewrite/emulator.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstring>

#include "client/model/error.hpp"
#include "client/ptx/syntax/reader.hpp"

namespace gridtune::test::emulator {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Runs one block. Returns each thread's %r at the end of `body`, in which %t is its index, %p says
/// whether that is odd, %a is the address of its result and %s that of its word of shared memory.
std::vector<std::uint32_t> results_of(std::string_view body, std::uint32_t threads = 4,
                                      std::uint32_t seed = 0) {
  const std::string text = fmt::format(
      ".version 7.0 .target sm_75 .address_size 64 .entry kernel(.param .u64 out) {{"
      ".reg .b32 %r, %t, %s; .reg .b64 %a, %w; .reg .pred %p; .shared .align 4 .b8 words[128];"
      "mov.u32 %t, %tid.x; and.b32 %s, %t, 1; setp.ne.u32 %p, %s, 0;"
      "mov.u32 %s, words; mad.lo.u32 %s, %t, 4, %s;"
      "ld.param.u64 %a, [out]; mad.wide.u32 %a, %t, 4, %a; {} st.global.u32 [%a], %r; }}",
      body);
  const ptx::Module module = ptx::read_module(text);
  std::vector<std::uint32_t> results(threads);
  const std::size_t bytes = threads * sizeof(std::uint32_t);
  AddressSpace global{AddressSpace::global_spacing_bits};
  const std::uint64_t out = global.allocate(bytes, 256);
  run(module, *module.function("kernel"), {},
      {{1, threads}, {{reinterpret_cast<const char*>(&out), sizeof out}}, seed}, global);
  std::memcpy(results.data(), global.at(out, bytes), bytes);
  return results;
}

TEST(Emulator, FollowsSignsAndWidths) {
  EXPECT_THAT(results_of("sub.s32 %r, %t, 2; shr.s32 %r, %r, 1;"), ElementsAre(~0U, ~0U, 0, 0));
  EXPECT_THAT(results_of("sub.s32 %r, %t, 2; shr.u32 %r, %r, 31;"), ElementsAre(1, 1, 0, 0));
  EXPECT_THAT(results_of("mul.hi.u32 %r, %t, -1;"), ElementsAre(0, 0, 1, 2));
  EXPECT_THAT(results_of("mul.wide.s32 %w, %t, -1; mov.b64 {_, %r}, %w;"),
              ElementsAre(0, ~0U, ~0U, ~0U));
  EXPECT_THAT(results_of("st.shared.u8 [%s], 254; ld.shared.s8 %r, [%s];"), Each(~1U));
}

TEST(Emulator, ExchangesValuesWithinAWarp) {
  EXPECT_THAT(results_of("shfl.sync.bfly.b32 %r, %t, 1, 31, 15;"), ElementsAre(1, 0, 3, 2));
  EXPECT_THAT(results_of("shfl.sync.up.b32 %r, %t, 1, 0, 15;"), ElementsAre(0, 0, 1, 2));
  EXPECT_THAT(results_of("vote.sync.ballot.b32 %r, %p, 15;"), Each(0b1010));
}

TEST(Emulator, CountsExitedThreadsAsArrived) {
  EXPECT_THAT(results_of("@%p ret; bar.sync 0; mov.u32 %r, 1;"), ElementsAre(1, 0, 1, 0));
}

TEST(Emulator, ShowsAMissingBarrier) {
  const auto first_word = [](std::string_view barrier) {
    return results_of(
        fmt::format("st.shared.u32 [%s], 5; {} ld.shared.u32 %r, [words+64];", barrier), 32);
  };
  EXPECT_THAT(first_word("bar.sync 0;"), Each(5));
  EXPECT_THAT(first_word(""), testing::Not(Each(5)));
}

TEST(Emulator, LeavesGarbageInWhatIsNotWritten) {
  EXPECT_NE(results_of("", 4, 1), results_of("", 4, 2));
  EXPECT_NE(results_of("ld.shared.u32 %r, [%s];", 4, 1),
            results_of("ld.shared.u32 %r, [%s];", 4, 2));
}

TEST(Emulator, ThrowsOnFaults) {
  for (const auto& fault : std::initializer_list<std::pair<const char*, const char*>>{
           {"ld.global.u32 %r, [%a+2];", "misaligned"},
           {"ld.global.v2.u32 {%r, %s}, [%a];", "misaligned"},
           {"ld.global.u32 %r, [%a+4];", "out of bounds"},
           {"ld.shared.u32 %r, [%s+-4];", "out of bounds"},
           {"ld.const.u32 %r, [%a];", "not the address of a constant"},
           {"@%p bar.sync 0; @!%p bar.sync 0;", "different barriers"},
           {"@%p bar.sync 0; bar.warp.sync 15;", "never arrives"},
           {"bar.warp.sync 1;", "not in its mask"},
           {"again: bra again;", "does not end"},
           {"@%p trap;", "traps"},
           {"sin.approx.f32 %r, %r;", "lacks"}}) {
    EXPECT_THAT([&] { results_of(fault.first); }, ThrowsMessage<Error>(HasSubstr(fault.second)))
        << fault.first;
  }
}

}  // namespace
}  // namespace gridtune::test::emulator
