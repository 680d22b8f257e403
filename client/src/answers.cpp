#include "answers.hpp"

#include <utility>

namespace gridtune::client {

Answers::Answers(const Application& application, std::vector<TableWinner> winners,
                 std::string reason)
    : winners_(std::move(winners)),
      index_(winners_, application.contract.dimensions),
      reason_(std::move(reason)) {
  const Contract& contract = application.contract;
  const Choice fallback{
      application, application.fallback, {}, {GRIDTUNE_ORIGIN_DEFAULT, GRIDTUNE_ORIGIN_DEFAULT}};
  choices_.reserve(winners_.size() + 1);
  for (const TableWinner& winner : winners_) {
    const Origins origins = winner.pinned ? Origins{GRIDTUNE_ORIGIN_PINNED, GRIDTUNE_ORIGIN_PINNED}
                                          : Origins{GRIDTUNE_ORIGIN_TUNED, GRIDTUNE_ORIGIN_NEAREST};
    const bool known = winner.policy.strategy <= Strategy::fixed_grid;
    choices_.push_back(known ? Choice{application, winner.policy, winner.size, origins} : fallback);
  }
  choices_.push_back(fallback);

  for (const gridtune_axis& axis : contract.axes) {
    blocks_divide_ = blocks_divide_ || axis.block_divides != 0;
  }
  along_x_.resize(index_.along_x().count());
  for (std::size_t cell = 0; contract.dimensions == 1 && cell < along_x_.size(); ++cell) {
    if (const std::uint32_t owner = index_.owner(cell); owner != SizeIndex::contested) {
      along_x_[cell] = choices_[owner].stretch;
    }
  }
}

Answers::Choice::Choice(const Application& application, const Policy& policy, const Size& own_size,
                        Origins origins)
    : stretch{.own_size = own_size, .origins = origins},
      plan(application.contract, policy, application.limits) {
  stretch.answer.strategy = static_cast<std::uint32_t>(policy.strategy);
  const std::array axes{plan.plain_axis(0), plan.plain_axis(1), plan.plain_axis(2)};
  const Size least{axes[0].first, axes[1].first, axes[2].first};
  if (!shared_bytes_depend_on_size(application.contract) &&
      answer(least, stretch.answer) == Refusal::none) {
    stretch.axes = axes;
    stretch.budget = plan.budget();
  }
}

Refusal Answers::Choice::answer(const Size& size, gridtune_answer& answer) const {
  Launch launch;
  const Refusal refusal = plan.launch(size, launch);
  if (refusal == Refusal::none) {
    answer = {launch.to_c(), stretch.answer.strategy,
              stretch.origins[size == stretch.own_size ? 0 : 1]};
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
