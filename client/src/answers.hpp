#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include <gridtune/plan.hpp>

#include "application.hpp"

namespace gridtune::client {

/// An immutable set of winners, laid out for lookup.
class Answers {
 public:
  /// `application` outlives this. `reason` says why there are no winners, if there are none.
  Answers(const Application& application, std::vector<TableWinner> winners, std::string reason);

  /// A winner that the contract or the function rules out at this size yields to the default.
  Refusal answer(const Size& size, gridtune_answer& answer) const {
    Launch launch;
    if (const Choice* choice = nearest(size); choice != nullptr && has_reference(size) &&
                                              choice->plan.launch(size, launch) == Refusal::none) {
      answer = {launch.to_c(), choice->strategy,
                choice->size == size ? choice->origin_at_size : choice->origin_nearby};
      return Refusal::none;
    }
    return default_answer(size, answer);
  }

  [[nodiscard]] const std::vector<TableWinner>& winners() const { return winners_; }
  [[nodiscard]] const std::string& reason() const { return reason_; }

 private:
  struct Choice {
    SizeRange range;
    Size size;
    std::uint32_t strategy;
    std::uint32_t origin_at_size;
    std::uint32_t origin_nearby;
    Plan plan;
  };

  /// Eight to an octave of x, so that most lie inside one range and the lookup's branches are
  /// predictable however the sizes vary. The last takes zero and negative extents.
  static constexpr std::uint32_t buckets = (64 * 8) + 1;

  static std::uint32_t bucket_of(std::uint64_t x) {
    constexpr std::uint32_t one = std::bit_cast<std::uint32_t>(1.0F) >> 20U;
    const auto rounded = static_cast<float>(static_cast<std::int64_t>(x));
    return std::min((std::bit_cast<std::uint32_t>(rounded) >> 20U) - one, buckets - 1);
  }

  [[nodiscard]] const Choice* nearest(const Size& size) const {
    const std::uint32_t bucket = bucket_of(size.x);
    const Choice* best = nullptr;
    for (std::uint32_t i = first_member_[bucket]; i < first_member_[bucket + 1]; ++i) {
      const Choice& choice = choices_[members_[i]];
      if (choice.range.contains(size) &&
          (best == nullptr || size_distance(choice.size, size) < size_distance(best->size, size))) {
        best = &choice;
      }
    }
    return best;
  }

  /// Inside a range, only divisibility can refuse the default. Winners were never verified at such
  /// sizes, and an application must not come to depend on the table for them.
  [[nodiscard]] bool has_reference(const Size& size) const {
    gridtune_answer unused;
    return !blocks_divide_ || default_answer(size, unused) == Refusal::none;
  }

  Refusal default_answer(const Size& size, gridtune_answer& answer) const;

  std::vector<Choice> choices_;
  std::vector<std::uint32_t> members_;  // indices of choices, bucket after bucket
  std::array<std::uint32_t, buckets + 1> first_member_{};
  Plan fallback_;
  std::uint32_t fallback_strategy_;
  bool blocks_divide_ = false;
  std::vector<TableWinner> winners_;
  std::string reason_;
};

}  // namespace gridtune::client
