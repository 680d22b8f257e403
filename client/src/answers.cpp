#include "answers.hpp"

#include <utility>

namespace gridtune::client {

namespace {

Limits limits_for(const Application& application, const ServedVariant* variant) {
  if (variant == nullptr) {
    return application.limits;
  }
  const FunctionInfo& function = variant->source.function;
  const std::uint32_t room = application.device_shared_bytes;
  return {application.limits.sm_count, function.max_threads,
          room - std::min(room, function.static_shared_bytes)};
}

}  // namespace

Answers::Answers(const Application& application, std::vector<TableWinner> winners,
                 Variants variants, std::string reason)
    : winners_(std::move(winners)),
      variants_(std::move(variants)),
      index_(winners_, application.contract.dimensions),
      reason_(std::move(reason)) {
  const Contract& contract = application.contract;
  const Choice fallback{application,
                        application.default_variant.get(),
                        application.fallback,
                        {},
                        {GRIDTUNE_ORIGIN_DEFAULT, GRIDTUNE_ORIGIN_DEFAULT}};
  choices_.reserve(winners_.size() + 1);
  for (const TableWinner& winner : winners_) {
    const Origins origins = winner.pinned ? Origins{GRIDTUNE_ORIGIN_PINNED, GRIDTUNE_ORIGIN_PINNED}
                                          : Origins{GRIDTUNE_ORIGIN_TUNED, GRIDTUNE_ORIGIN_NEAREST};
    const ServedVariant* variant =
        winner.variant < variants_.size() ? variants_[winner.variant].get() : nullptr;
    const bool known = winner.policy.strategy <= Strategy::fixed_grid &&
                       (variant != nullptr || !application.default_variant);
    choices_.push_back(known ? Choice{application, variant, winner.policy, winner.size, origins}
                             : fallback);
  }
  choices_.push_back(fallback);

  asks_default_ = variants_.size() > 1;
  for (const gridtune_axis& axis : contract.axes) {
    asks_default_ = asks_default_ || axis.block_divides != 0;
  }
  along_x_.resize(index_.along_x().count());
  for (std::size_t cell = 0; contract.dimensions == 1 && cell < along_x_.size(); ++cell) {
    if (const std::uint32_t owner = index_.owner(cell); owner != SizeIndex::contested) {
      along_x_[cell] = choices_[owner].stretch;
    }
  }
}

Answers::Choice::Choice(const Application& application, const ServedVariant* code,
                        const Policy& policy, const Size& own_size, Origins origins)
    : stretch{.own_size = own_size, .origins = origins},
      plan(code != nullptr ? code->source.contract : application.contract, policy,
           limits_for(application, code)),
      variant(code) {
  stretch.answer.strategy = static_cast<std::uint32_t>(policy.strategy);
  const std::array axes{plan.plain_axis(0), plan.plain_axis(1), plan.plain_axis(2)};
  const Size least{axes[0].first, axes[1].first, axes[2].first};
  const bool has_parameters = code != nullptr && code->parameter_count != 0;
  if (!has_parameters && !shared_bytes_depend_on_size(application.contract) &&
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

[[gnu::flatten]] Refusal Answers::answer(const Size& size, gridtune_answer& answer,
                                         const ServedVariant** variant) const {
  const Choice& fallback = choices_.back();
  // Inside a range, only divisibility can refuse the default. Winners were never verified at such
  // sizes, and an application must not come to depend on the table for them.
  const bool has_reference = !asks_default_ || fallback.answer(size, answer) == Refusal::none;
  const Choice& winner = choices_[index_.find(size)];
  const bool wins = has_reference && winner.answer(size, answer) == Refusal::none;
  if (variant != nullptr) {
    *variant = (wins ? winner : fallback).variant;
  }
  return wins ? Refusal::none : fallback.answer(size, answer);
}

}  // namespace gridtune::client
