#include "answers.hpp"

#include <numeric>
#include <utility>

namespace gridtune::client {

Answers::Answers(const Application& application, std::vector<TableWinner> winners,
                 std::string reason)
    : fallback_(application.contract, application.fallback, application.limits),
      fallback_strategy_(static_cast<std::uint32_t>(application.fallback.strategy)),
      winners_(std::move(winners)),
      reason_(std::move(reason)) {
  for (const gridtune_axis& axis : application.contract.axes) {
    blocks_divide_ = blocks_divide_ || axis.block_divides != 0;
  }
  std::vector<std::pair<std::uint32_t, std::uint32_t>> placed;
  for (const TableWinner& winner : winners_) {
    if (winner.policy.strategy > Strategy::fixed_grid) {
      continue;
    }
    const std::uint32_t last = bucket_of(std::min(winner.range.max.x, max_extent));
    for (std::uint32_t bucket = bucket_of(std::max<std::uint64_t>(winner.range.min.x, 1));
         bucket <= last; ++bucket) {
      placed.emplace_back(bucket, choices_.size());
      ++first_member_[bucket + 1];
    }
    choices_.push_back({winner.range, winner.size,
                        static_cast<std::uint32_t>(winner.policy.strategy),
                        winner.pinned ? GRIDTUNE_ORIGIN_PINNED : GRIDTUNE_ORIGIN_TUNED,
                        winner.pinned ? GRIDTUNE_ORIGIN_PINNED : GRIDTUNE_ORIGIN_NEAREST,
                        Plan{application.contract, winner.policy, application.limits}});
  }
  std::partial_sum(first_member_.begin(), first_member_.end(), first_member_.begin());
  auto next = first_member_;
  members_.resize(placed.size());
  for (const auto& [bucket, choice] : placed) {
    members_[next[bucket]++] = choice;
  }
}

Refusal Answers::default_answer(const Size& size, gridtune_answer& answer) const {
  Launch launch;
  const Refusal refusal = fallback_.launch(size, launch);
  if (refusal == Refusal::none) {
    answer = {launch.to_c(), fallback_strategy_, GRIDTUNE_ORIGIN_DEFAULT};
  }
  return refusal;
}

}  // namespace gridtune::client
