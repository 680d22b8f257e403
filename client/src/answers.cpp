#include "answers.hpp"

#include <algorithm>
#include <utility>

namespace gridtune::client {

Answers::Answers(const Application& application, std::vector<TableWinner> winners,
                 std::string reason)
    : winners_(std::move(winners)),
      index_(winners_, application.contract.dimensions),
      reason_(std::move(reason)) {
  const Contract& contract = application.contract;
  const auto choice = [&](const Size& size, const Policy& policy, Origins origins) {
    return Choice{size, static_cast<std::uint32_t>(policy.strategy), origins,
                  Plan{contract, policy, application.limits}};
  };
  const Choice fallback =
      choice({}, application.fallback, {GRIDTUNE_ORIGIN_DEFAULT, GRIDTUNE_ORIGIN_DEFAULT});
  choices_.reserve(winners_.size() + 1);
  for (const TableWinner& winner : winners_) {
    const Origins origins = winner.pinned ? Origins{GRIDTUNE_ORIGIN_PINNED, GRIDTUNE_ORIGIN_PINNED}
                                          : Origins{GRIDTUNE_ORIGIN_TUNED, GRIDTUNE_ORIGIN_NEAREST};
    const bool known = winner.policy.strategy <= Strategy::fixed_grid;
    choices_.push_back(known ? choice(winner.size, winner.policy, origins) : fallback);
  }
  choices_.push_back(fallback);

  for (const gridtune_axis& axis : contract.axes) {
    blocks_divide_ = blocks_divide_ || axis.block_divides != 0;
  }
  stretches_.resize(index_.along_x().count());
  if (contract.dimensions == 1 && !shared_bytes_depend_on_size(contract)) {
    for (std::size_t interval = 0; interval < stretches_.size(); ++interval) {
      stretches_[interval] = stretch_of(interval);
    }
  }
}

Answers::Stretch Answers::stretch_of(std::size_t interval) const {
  const std::uint32_t owner = index_.owner(interval);
  if (owner == SizeIndex::contested) {
    return {};
  }
  const Choice& choice = choices_[owner];
  Stretch stretch{choice.plan.plain_axis(0), choice.size.x, choice.origins};
  return choice.answer(stretch.axis.first, stretch.answer) == Refusal::none ? stretch : Stretch{};
}

Refusal Answers::Choice::answer(const Size& asked, gridtune_answer& answer) const {
  Launch launch;
  const Refusal refusal = plan.launch(asked, launch);
  if (refusal == Refusal::none) {
    answer = {launch.to_c(), strategy, origins[asked == size ? 0 : 1]};
  }
  return refusal;
}

[[gnu::flatten]] Refusal Answers::answer(const Size& size, gridtune_answer& answer) const {
  const Choice& fallback = choices_.back();
  // Inside a range, only divisibility can refuse the default. Winners were never verified at such
  // sizes, and an application must not come to depend on the table for them.
  const bool has_reference = !blocks_divide_ || fallback.answer(size, answer) == Refusal::none;
  if (has_reference && choices_[index_.find(size)].answer(size, answer) == Refusal::none) {
    return Refusal::none;
  }
  return fallback.answer(size, answer);
}

}  // namespace gridtune::client
