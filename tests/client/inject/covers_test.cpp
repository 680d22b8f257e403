// What `gridtune run` relies on at each launch, against the kernels of bounds.cu run on the host.
// GTEST_RANDOM_SEED chooses other cases.
#include <gtest/gtest.h>

#include <random>

#include "client/model/text.hpp"
#include "client/ptx/launches/proved_kernel.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "tests/support/process.hpp"

namespace gridtune::test {
namespace {

using U32 = std::uint32_t;
using Ints = std::array<U32, 2>;

struct HostThread {
  U32 thread;  ///< these four are along x
  U32 side;
  U32 block;
  U32 total;
  U32 row;
  Ints ints;

  [[nodiscard]] U32 index() const { return (block * side) + thread; }
};

/// A hash of the indices that are written, each as often as it is, in any order.
struct Effects {
  std::uint64_t sum = 0;

  void write(std::uint64_t index) {
    index = (index + 1) * 0x9e3779b97f4a7c15;
    sum += (index ^ (index >> 29U)) * 0xbf58476d1ce4e5b9;
  }
};

bool is_below(U32 a, U32 b) { return static_cast<std::int32_t>(a) < static_cast<std::int32_t>(b); }

/// No loop here is this long unless its index has wrapped.
constexpr int most_passes = 400;

struct HostKernel {
  const char* symbol;
  void (*run)(const HostThread&, Effects&);
  bool takes_large_ints = true;
};

constexpr std::array host_kernels{
    HostKernel{"in_chunks",
               [](const HostThread& t, Effects& effects) {
                 if (is_below(t.ints[0] + t.index(), t.ints[1])) {
                   effects.write(t.ints[0] + t.index());
                 }
               }},
    HostKernel{"in_fours",
               [](const HostThread& t, Effects& effects) {
                 if (is_below(4 * t.index(), t.ints[0])) {
                   effects.write(t.index());
                 }
               }},
    HostKernel{"unguarded",
               [](const HostThread& t, Effects& effects) { effects.write(t.index()); }},
    HostKernel{"strided",
               [](const HostThread& t, Effects& effects) {
                 for (U32 i = t.index(); is_below(i, t.ints[0]); i += t.total) {
                   effects.write(i);
                 }
               },
               false},
    HostKernel{"strided_from",
               [](const HostThread& t, Effects& effects) {
                 U32 i = t.index() + t.ints[0];
                 for (int pass = 0; i < t.ints[1] && pass < most_passes; ++pass, i += t.total) {
                   effects.write(i);
                 }
               }},
    HostKernel{"row_for_each_warp",
               [](const HostThread& t, Effects& effects) {
                 if (is_below(t.index() / 32, t.ints[0])) {
                   effects.write((std::uint64_t{t.index()} << 5U) + (t.thread % 32));
                 }
               }},
    HostKernel{"row_for_each_block",
               [](const HostThread& t, Effects& effects) {
                 for (U32 i = t.thread; is_below(i, t.ints[0]); i += t.side) {
                   effects.write((t.block * t.ints[0]) + i);
                 }
               },
               false},
    HostKernel{"row_for_each_grid_row", [](const HostThread& t, Effects& effects) {
                 if (is_below(t.index(), t.ints[0])) {
                   effects.write((t.row * t.ints[0]) + t.index());
                 }
               }}};

std::uint64_t effects_of(const HostKernel& kernel, const Launch& launch, Ints ints) {
  const U32 side = launch.block.x;
  const U32 total = launch.grid.x * side;
  Effects effects;
  for (U32 y = 0; y < launch.grid.y * launch.block.y; ++y) {
    for (U32 x = 0; x < total; ++x) {
      kernel.run({x % side, side, x / side, total, y / launch.block.y, ints}, effects);
    }
  }
  return effects.sum;
}

class Covers : public testing::Test {
 protected:
  U32 below(U32 end) { return static_cast<U32>(random_() % end); }

  /// Two that lie close together, about zero or where a signed int wraps.
  Ints some_ints(bool may_be_large) {
    const U32 base = may_be_large && below(3) == 0 ? 1U << 31U : 0;
    const U32 first = base + (below(2) == 0 ? below(1500) : 200 - below(1500));
    return {first, first + below(1500)};
  }

  Launch some_launch() {
    constexpr std::array sides{8U, 24U, 32U, 48U, 64U, 96U, 256U};
    return {{1 + below(16), below(6) == 0 ? 2U : 1U},
            {sides.at(below(sides.size())), below(6) == 0 ? 2U : 1U}};
  }

  static std::array<std::string, 3> as_arguments(const Ints& ints) {
    const std::string bytes{reinterpret_cast<const char*>(ints.data()), sizeof ints};
    return {std::string(8, '\0'), bytes.substr(0, 4), bytes.substr(4)};
  }

  const std::string text_ = read_file(built("tests/serving/bounds.ptx"));
  const ptx::Module module_ = ptx::read_module(text_);
  std::mt19937_64 random_{static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed))};
};

TEST_F(Covers, OnlyLaunchesThatHaveTheSameEffects) {
  for (const HostKernel& kernel : host_kernels) {
    const ptx::ProvedKernel proved{module_, kernel.symbol};
    int covered = 0;
    for (int i = 0; i < 20'000 && covered < 1500; ++i) {
      const Ints ints = some_ints(kernel.takes_large_ints);
      const Launch asked = some_launch();
      const Launch other = some_launch();
      const auto freedom = proved.freedom_of(asked);
      // Every other launch starts from the bounds of similar arguments, which may then be kept.
      const ptx::Bounds near =
          i % 2 == 0
              ? ptx::Bounds{}
              : proved.bounds(as_arguments({ints[0] + below(99) - 49, ints[1] + below(99) - 49}));
      if (freedom && other != asked &&
          proved.covers(*freedom, asked, proved.bounds(as_arguments(ints), near), other)) {
        ++covered;
        ASSERT_EQ(effects_of(kernel, asked, ints), effects_of(kernel, other, ints))
            << kernel.symbol << '(' << ints[0] << ", " << ints[1] << ") as " << to_text(asked)
            << " and as " << to_text(other);
      }
    }
    EXPECT_GT(covered, 50) << kernel.symbol;
  }
}

TEST_F(Covers, RestsOnBoundsThatDoNotDependOnWhereTheirSearchStarts) {
  const auto as_pair = [](const std::optional<ptx::Bound>& bound) {
    return bound ? std::optional{std::pair{bound->end, bound->most_total}} : std::nullopt;
  };
  const auto any_size = [this] { return random_() >> below(64); };
  int bounded = 0;
  for (const char* symbol : {"in_chunks", "in_fours", "strided", "strided_rows", "strided_from",
                             "row_for_each_warp", "row_for_each_block"}) {
    const ptx::ProvedKernel proved{module_, symbol};
    for (int i = 0; i < 1000; ++i) {
      const Ints ints = i % 2 == 0
                            ? some_ints(true)
                            : Ints{static_cast<U32>(any_size()), static_cast<U32>(any_size())};
      const auto bound = proved.proof().bound(0, as_arguments(ints));
      bounded += bound ? 1 : 0;
      const ptx::Bound right = bound.value_or(ptx::Bound{});
      for (const ptx::Bound near : {right,
                                    ptx::Bound{any_size(), any_size()},
                                    {right.end + below(9) - 4, right.most_total + below(9) - 4}}) {
        ASSERT_EQ(as_pair(proved.proof().bound(0, as_arguments(ints), near)), as_pair(bound))
            << symbol << '(' << ints[0] << ", " << ints[1] << ") near " << near.end << ", "
            << near.most_total;
      }
    }
  }
  EXPECT_GT(bounded, 3500);
}

}  // namespace
}  // namespace gridtune::test
