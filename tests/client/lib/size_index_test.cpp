// However many winners overlap, the index finds the one that the plain rule gives.
#include "client/lib/size_index.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "client/model/model.hpp"

namespace gridtune {
namespace {

enum class Layout : std::uint8_t {
  scattered,
  powers,    // of two, and half as much again: many winners tie, or have one size
  diagonal,  // off it, rounding alone decides among many
  packed,    // neighbours differ by less than a float can tell
  huge,      // above 2^53, where extents are rounded
};

class SizeIndexes : public testing::Test {
 protected:
  std::uint64_t extent_in(Layout layout) {
    switch (layout) {
      case Layout::powers:
        return (2 + (random_() % 2)) << (random_() % 9);
      case Layout::packed:
        return (1ULL << 31U) + (random_() % 3000);
      case Layout::huge:
        return static_cast<std::uint64_t>(power(52, 59));
      default:
        return static_cast<std::uint64_t>(power(0, 14));
    }
  }

  double power(double low, double high) {
    return std::exp2(std::uniform_real_distribution{low, high}(random_));
  }

  /// Ranges reach up to `octaves` either way. With none, they reach a few extents.
  std::vector<Result> random_winners(Layout layout, unsigned axes, std::size_t count,
                                     double octaves, bool pins) {
    std::vector<Result> winners(count);
    for (Result& winner : winners) {
      winner.pinned = pins && random_() % 16 == 0;
      for (unsigned axis = 0; axis < axes; ++axis) {
        const std::uint64_t own =
            layout == Layout::diagonal && axis > 0 ? winner.size.x : extent_in(layout);
        const auto reach = [&] {
          return static_cast<std::uint64_t>(static_cast<double>(own) * (1 - power(-octaves, 0))) +
                 (random_() % 200 * (layout == Layout::packed ? 1 : 0));
        };
        winner.size[axis] = own;
        winner.range.min[axis] = own - std::min(own, reach());
        winner.range.max[axis] = own + (3 * reach());
      }
    }
    return winners;
  }

  /// Mostly at or beside the marks where the answer changes.
  Size random_size(const std::vector<Result>& winners, Layout layout, unsigned axes) {
    const Result& near = winners[random_() % winners.size()];
    const Result& other = winners[random_() % winners.size()];
    Size size;
    for (unsigned axis = 0; axis < axes; ++axis) {
      const double halfway = std::sqrt(elements(near.size[axis]) * elements(other.size[axis]));
      const std::array marks{near.size[axis], near.range.min[axis], near.range.max[axis],
                             static_cast<std::uint64_t>(halfway), extent_in(layout)};
      size[axis] =
          std::max<std::uint64_t>(marks[random_() % marks.size()] + (random_() % 3), 2) - 1;
    }
    return size;
  }

  void expect_the_rule(const std::vector<Result>& winners, Layout layout, unsigned axes,
                       int probes) {
    std::vector<TableWinner> published;
    published.reserve(winners.size());
    for (const Result& winner : winners) {
      published.push_back({winner.size, winner.range, {}, winner.pinned});
    }
    const client::SizeIndex index{published, axes};
    for (int probe = 0; probe < probes; ++probe) {
      const Size size = random_size(winners, layout, axes);
      const Result* expected = served_winner(winners, size);
      const std::uint32_t owner = index.owner(index.cell_of(size));
      ASSERT_EQ(owner != client::SizeIndex::ambiguous ? owner : index.search(size),
                expected != nullptr ? expected - winners.data() : winners.size())
          << size.x << 'x' << size.y << 'x' << size.z;
    }
  }

  std::mt19937_64 random_{15};
};

TEST_F(SizeIndexes, AnyLayoutOfWinnersIsServedByThePlainRule) {
  for (const Layout layout :
       {Layout::scattered, Layout::powers, Layout::diagonal, Layout::packed, Layout::huge}) {
    for (const unsigned axes : {1, 2, 3}) {
      for (const std::size_t count : {2, 3, 5, 12, 40, 300, 4096}) {
        for (const double octaves : {0.0, 1.0, 12.0}) {
          const bool pins = random_() % 2 == 0;
          SCOPED_TRACE(testing::Message() << "layout " << static_cast<int>(layout) << ", " << axes
                                          << " axes, " << count << " winners, octaves " << octaves);
          expect_the_rule(random_winners(layout, axes, count, octaves, pins), layout, axes,
                          count > 1000 ? 500 : 2000);
        }
      }
    }
  }
}

TEST_F(SizeIndexes, SoAreMoreWinnersThanOneTreeHolds) {
  for (const std::size_t count : {65'535, 65'536, 100'000}) {
    expect_the_rule(random_winners(Layout::scattered, 2, count, 0.1, true), Layout::scattered, 2,
                    300);
  }
}

}  // namespace
}  // namespace gridtune
