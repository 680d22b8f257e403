#include "client/lib/size_partition.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gridtune::client {
namespace {

// A partition may examine this many candidates, times n log2 n. Scattered sizes of three axes, the
// hardest case without ties, need most of it.
constexpr double work_factor = 48;
// Programs mostly ask for sizes near those that were tuned. So a candidate whose own size lies in a
// box counts this many times when work is shared out, and pays for halving that many candidates.
constexpr double resident_weight = 16;
// Distances whose logarithms differ by less may be put in either order by rounding.
constexpr double log_margin = 1e-12;
// More than the logarithm of any distance, so that adding it ranks a winner after all pins.
constexpr double unpinned_penalty = 256;
// A box's zones, in which rivals are chosen, hold about this many candidates each.
constexpr double zone_candidates = 4;

using Logs = std::array<double, 3>;

double log_of(std::uint64_t extent) {
  return std::log2(static_cast<double>(std::max<std::uint64_t>(extent, 1)));
}

Logs logs_of(const Size& size) { return {log_of(size.x), log_of(size.y), log_of(size.z)}; }

/// The least extent whose key is at least `key`, which is positive and no more than some extent's.
std::uint64_t least_extent(std::uint64_t key) {
  constexpr std::uint64_t one = std::uint64_t{1} << key_fraction_bits;
  const __uint128_t scaled = __uint128_t{one | (key % one)} << (key >> key_fraction_bits);
  return static_cast<std::uint64_t>((scaled + one - 1) >> key_fraction_bits);
}

/// A range, with logarithms in which `size_distance` is a sum over the axes.
struct LogRange {
  explicit LogRange(const SizeRange& range)
      : exact(range), min(logs_of(range.min)), max(logs_of(range.max)) {}

  SizeRange exact;
  Logs min;
  Logs max;
};

struct LogWinner {
  LogRange range;
  Logs size;
  double penalty;
};

struct Box {
  LogRange range;
  std::array<std::uint64_t, 3> first_key;
  KeyBits key_bits;
};

/// The winners that may be served in a box.
struct Candidates {
  std::size_t begin = 0;  // on the partitioner's stack
  std::size_t count = 0;
  std::size_t residents = 0;  // those whose own size lies in the box

  [[nodiscard]] double paid_for() const { return resident_weight * static_cast<double>(residents); }
  [[nodiscard]] double weight() const { return static_cast<double>(count) + paid_for(); }
};

/// The best of the candidates that were offered.
struct Rival {
  double rank = HUGE_VAL;
  std::uint32_t position = 0;

  void offer(double other_rank, std::uint32_t other) {
    position = other_rank < rank ? other : position;
    rank = std::min(rank, other_rank);
  }
};

class Partitioner {
 public:
  Partitioner(std::span<const TableWinner> winners, unsigned dimensions)
      : winners_(winners), dimensions_(dimensions), zone_of_(winners.size()) {
    SizeRange all = winners.front().range;
    for (const TableWinner& winner : winners) {
      stack_.push_back(logs_.size());
      logs_.push_back(
          {LogRange{winner.range}, logs_of(winner.size), winner.pinned ? 0 : unpinned_penalty});
      for (unsigned axis = 0; axis < 3; ++axis) {
        all.min[axis] = std::min({all.min[axis], winner.range.min[axis], winner.range.max[axis]});
        all.max[axis] = std::max(all.max[axis], winner.range.max[axis]);
      }
    }
    for (unsigned axis = 0; axis < 3; ++axis) {
      result_.first_key[axis] = extent_key(all.min[axis]);
      result_.key_bits[axis] = std::bit_width(extent_key(all.max[axis]) - result_.first_key[axis]);
    }
    result_.bounds = all;
    const Box root{LogRange{all}, result_.first_key, result_.key_bits};
    const auto n = static_cast<double>(winners.size());
    double work = work_factor * n * std::log2(n + 1);
    add_node(root, select(root.range, {0, winners.size()}), work);
  }

  SizePartition take() { return std::move(result_); }

 private:
  /// Takes what it spends from `work`.
  std::uint32_t add_node(const Box& box, const Candidates& candidates, double& work) {
    const auto count = static_cast<double>(candidates.count);
    const bool is_affordable = 2 * count <= work || count <= candidates.paid_for();
    const unsigned axis = is_affordable && candidates.count > usual_list_length(dimensions_)
                              ? axis_to_halve(box, candidates)
                              : no_axis;
    if (axis == no_axis) {
      return add_leaf(box.range.exact, candidates);
    }
    work = std::max(work - (2 * count), 0.0);
    const std::size_t stack_size = stack_.size();
    const std::array boxes = halves_of(box, axis);
    const std::array halves{select(boxes[0].range, candidates), select(boxes[1].range, candidates)};

    // The lighter half goes first, and leaves what it does not need to the other.
    const std::size_t light = halves[0].weight() <= halves[1].weight() ? 0 : 1;
    const std::size_t heavy = 1 - light;
    double share = work * halves[light].weight() / (halves[0].weight() + halves[1].weight() + 1);
    work -= share;
    SizePartition::Node node{.axis = axis};
    node.halves[light] = add_node(boxes[light], halves[light], share);
    work += share;
    node.halves[heavy] = add_node(boxes[heavy], halves[heavy], work);
    node.leaves = result_.nodes[node.halves[0]].leaves + result_.nodes[node.halves[1]].leaves;
    stack_.resize(stack_size);
    result_.nodes.push_back(node);
    return result_.nodes.size() - 1;
  }

  std::uint32_t add_leaf(const SizeRange& box, const Candidates& candidates) {
    const std::span list = list_of(candidates);
    const auto holds_box = [&](auto position) { return holds(logs_[position].range.exact, box); };
    result_.nodes.push_back({.first = static_cast<std::uint32_t>(result_.candidates.size()),
                             .count = static_cast<std::uint32_t>(list.size()),
                             .ranges_hold_box = std::ranges::all_of(list, holds_box)});
    result_.candidates.insert(result_.candidates.end(), list.begin(), list.end());
    return result_.nodes.size() - 1;
  }

  /// The axis along which the box is long, and the candidates' sizes or ranges differ inside it.
  /// If they differ along none, the candidates tie throughout it.
  [[nodiscard]] unsigned axis_to_halve(const Box& box, const Candidates& candidates) const {
    const auto marks = [this](std::uint32_t position) {
      const LogWinner& winner = logs_[position];
      return std::array{winner.size, winner.range.min, winner.range.max};
    };
    std::array least = marks(stack_[candidates.begin]);
    std::array most = least;
    for (const std::uint32_t position : list_of(candidates)) {
      const std::array own = marks(position);
      for (std::size_t i = 0; i < own.size(); ++i) {
        for (unsigned axis = 0; axis < 3; ++axis) {
          least[i][axis] = std::min(least[i][axis], own[i][axis]);
          most[i][axis] = std::max(most[i][axis], own[i][axis]);
        }
      }
    }
    std::pair<double, unsigned> widest{0, no_axis};
    for (unsigned axis = 0; axis < 3; ++axis) {
      for (std::size_t i = 0; i < least.size() && box.key_bits[axis] > 0; ++i) {
        const double spread = std::min(most[i][axis], box.range.max[axis]) -
                              std::max(least[i][axis], box.range.min[axis]);
        widest = std::max(widest, {spread * (box.range.max[axis] - box.range.min[axis]), axis});
      }
    }
    return widest.second;
  }

  /// A half that holds no size has a range whose least extent is above its greatest.
  static std::array<Box, 2> halves_of(Box box, unsigned axis) {
    --box.key_bits[axis];
    std::array halves{box, box};
    auto& [lower, upper] = halves;
    upper.first_key[axis] += std::uint64_t{1} << box.key_bits[axis];
    if (upper.first_key[axis] > extent_key(box.range.exact.max[axis])) {
      upper.range.exact = {1, 0};
      return halves;
    }
    const std::uint64_t cut = least_extent(upper.first_key[axis]);
    lower.range.exact.max[axis] = cut - 1;
    lower.range.max[axis] = log_of(cut - 1);
    upper.range.exact.min[axis] = cut;
    upper.range.min[axis] = log_of(cut);
    return halves;
  }

  /// Pushes those of `wider` that may be served in `box`.
  Candidates select(const LogRange& box, const Candidates& wider) {
    Candidates kept{stack_.size()};
    stack_.resize(kept.begin + wider.count);
    for (const std::uint32_t position : list_of(wider)) {
      stack_[kept.begin + kept.count] = position;
      kept.count += meet(logs_[position].range.exact, box.exact) ? 1 : 0;
    }
    const std::span met = list_of(kept);
    const std::uint32_t central = choose_rivals(box, met);
    kept.count = 0;
    for (const std::uint32_t position : met) {
      if (!hides(zones_[zone_of_[position]].position, position, box) &&
          !hides(central, position, box)) {
        stack_[kept.begin + kept.count++] = position;
        kept.residents += box.exact.contains(winners_[position].size) ? 1 : 0;
      }
    }
    stack_.resize(kept.begin + kept.count);
    return kept;
  }

  /// Candidates are not compared all with all, but each with the two that are likeliest to hide it.
  /// One is the best in the zone of the box that lies nearest to it, and is left in `zones_`. The
  /// other is returned: the best at the box's middle, of those whose range holds all of the box.
  std::uint32_t choose_rivals(const LogRange& box, std::span<const std::uint32_t> candidates) {
    const double side =
        std::max(2.0, std::round(std::pow(static_cast<double>(candidates.size()) / zone_candidates,
                                          1.0 / dimensions_)));
    const auto zones_per_axis = static_cast<std::uint32_t>(side);
    zones_.assign(static_cast<std::size_t>(std::pow(side, dimensions_)), {});
    Logs widths{};
    Logs scales{};
    for (unsigned axis = 0; axis < dimensions_; ++axis) {
      widths[axis] = std::max(box.max[axis] - box.min[axis], log_margin) / side;
      scales[axis] = 1 / widths[axis];
    }
    Rival central;
    for (const std::uint32_t position : candidates) {
      const LogWinner& winner = logs_[position];
      double from_middle = winner.penalty;
      double from_zone = winner.penalty;
      std::uint32_t zone = 0;
      for (unsigned axis = 0; axis < dimensions_; ++axis) {
        const double offset = winner.size[axis] - box.min[axis];
        const auto step =
            static_cast<std::uint32_t>(std::min(std::max(offset * scales[axis], 0.0), side - 1));
        zone = (zone * zones_per_axis) + step;
        from_zone += std::abs(offset - ((step + 0.5) * widths[axis]));
        from_middle += std::abs(offset - (side / 2 * widths[axis]));
      }
      zone_of_[position] = zone;
      zones_[zone].offer(from_zone, position);
      if (from_middle < central.rank && holds(winner.range.exact, box.exact)) {
        central = {from_middle, position};
      }
    }
    return central.position;
  }

  /// Whether `rival` comes before `other` at every size in `box` that the range of `other` holds.
  /// Along an axis their distances' difference only rises or only falls, so its ends decide.
  [[nodiscard]] bool hides(std::uint32_t rival, std::uint32_t other, const LogRange& box) const {
    const LogWinner& a = logs_[rival];
    const LogWinner& b = logs_[other];
    double lead = b.penalty - a.penalty;
#pragma GCC unroll 3
    for (unsigned axis = 0; axis < 3; ++axis) {
      const auto lead_at = [&](double at) {
        return std::abs(at - b.size[axis]) - std::abs(at - a.size[axis]);
      };
      lead += std::min(lead_at(std::max(box.min[axis], b.range.min[axis])),
                       lead_at(std::min(box.max[axis], b.range.max[axis])));
    }
    if (lead <= log_margin &&
        (lead != 0 || rival >= other || winners_[rival].size != winners_[other].size)) {
      return false;
    }
    return holds(a.range.exact, intersection(b.range.exact, box.exact));
  }

  static bool holds(const SizeRange& outer, const SizeRange& inner) {
    return outer.contains(inner.min) && outer.contains(inner.max);
  }

  static SizeRange intersection(const SizeRange& a, const SizeRange& b) {
    return {{std::max(a.min.x, b.min.x), std::max(a.min.y, b.min.y), std::max(a.min.z, b.min.z)},
            {std::min(a.max.x, b.max.x), std::min(a.max.y, b.max.y), std::min(a.max.z, b.max.z)}};
  }

  static bool meet(const SizeRange& a, const SizeRange& b) {
    const SizeRange shared = intersection(a, b);
    return shared.contains(shared.min);
  }

  [[nodiscard]] std::span<const std::uint32_t> list_of(const Candidates& candidates) const {
    return std::span{stack_}.subspan(candidates.begin, candidates.count);
  }

  static constexpr unsigned no_axis = 3;

  std::span<const TableWinner> winners_;
  unsigned dimensions_;
  std::vector<std::uint32_t> zone_of_;  // of each winner, in the box that was last selected for
  std::vector<Rival> zones_;
  std::vector<LogWinner> logs_;
  std::vector<std::uint32_t> stack_;  // the candidates of each box on the way to the current one
  SizePartition result_;
};

}  // namespace

SizePartition partition_sizes(std::span<const TableWinner> winners, unsigned dimensions) {
  return Partitioner{winners, dimensions}.take();
}

}  // namespace gridtune::client
