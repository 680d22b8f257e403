#include "client/lib/answers.hpp"

#include <bit>
#include <map>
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

/// All that a winner's launches depend on, in a form that can be sorted.
std::array<std::uint64_t, 10> choice_key(const TableWinner& winner) {
  const auto& [block, strategy, blocks_per_sm, grid] = winner.policy;
  return {block.x,
          block.y,
          block.z,
          static_cast<std::uint64_t>(strategy),
          std::bit_cast<std::uint64_t>(blocks_per_sm),
          grid.x,
          grid.y,
          grid.z,
          winner.variant,
          winner.pinned ? 1U : 0U};
}

}  // namespace

Answers::Answers(const Application& application, std::vector<TableWinner> winners,
                 Variants variants, std::vector<ServedRewrites> rewrites, std::string reason)
    : winners_(std::move(winners)),
      variants_(std::move(variants)),
      rewrites_(std::move(rewrites)),
      index_(winners_, application.contract.dimensions),
      reason_(std::move(reason)) {
  const Contract& contract = application.contract;
  make_choices(application);
  asks_default_ = variants_.size() > 1;
  for (const gridtune_axis& axis : contract.axes) {
    asks_default_ = asks_default_ || axis.block_divides != 0;
  }
  by_cell_.resize(index_.cell_count());
  along_x_.resize(index_.along_x().count());
  for (std::size_t cell = 0; cell < by_cell_.size(); ++cell) {
    if (const std::uint32_t owner = index_.owner(cell); owner != SizeIndex::ambiguous) {
      by_cell_[cell] = served_by(owner);
      if (contract.dimensions == 1) {
        along_x_[cell] = {choice_of_[owner]->direct_range, own_sizes_[owner].x};
      }
    }
  }
}

void Answers::make_choices(const Application& application) {
  const Choice& fallback =
      choices_.emplace_back(application, application.default_variant.get(), application.fallback,
                            Origins{GRIDTUNE_ORIGIN_DEFAULT, GRIDTUNE_ORIGIN_DEFAULT});
  std::map<decltype(choice_key({})), const Choice*> made;
  choice_of_.reserve(winners_.size() + 1);
  own_sizes_.reserve(winners_.size() + 1);
  for (const TableWinner& winner : winners_) {
    const Origins origins = winner.pinned ? Origins{GRIDTUNE_ORIGIN_PINNED, GRIDTUNE_ORIGIN_PINNED}
                                          : Origins{GRIDTUNE_ORIGIN_TUNED, GRIDTUNE_ORIGIN_NEAREST};
    const ServedVariant* variant =
        winner.variant < variants_.size() ? variants_[winner.variant].get() : nullptr;
    const bool known = winner.policy.strategy <= Strategy::fixed_grid &&
                       (variant != nullptr || !application.default_variant);
    const Choice*& choice = made[choice_key(winner)];
    if (choice == nullptr) {
      choice =
          known ? &choices_.emplace_back(application, variant, winner.policy, origins) : &fallback;
    }
    choice_of_.push_back(choice);
    own_sizes_.push_back(winner.size);
  }
  choice_of_.push_back(&fallback);
  own_sizes_.emplace_back();
}

Answers::Choice::Choice(const Application& application, const ServedVariant* code,
                        const Policy& policy, Origins origins)
    : direct_range{.origins = origins},
      plan(code != nullptr ? code->source.contract : application.contract, policy,
           limits_for(application, code)),
      variant(code) {
  direct_range.answer.strategy = static_cast<std::uint32_t>(policy.strategy);
  const std::array axes{plan.plain_axis(0), plan.plain_axis(1), plan.plain_axis(2)};
  const Size least{axes[0].first, axes[1].first, axes[2].first};
  const bool has_parameters = code != nullptr && code->parameter_count != 0;
  if (!has_parameters && !shared_bytes_depend_on_size(application.contract) &&
      answer(least, false, direct_range.answer) == Refusal::none) {
    direct_range.axes = axes;
    direct_range.budget = plan.budget();
  }
}

Refusal Answers::Choice::answer(const Size& size, bool is_own_size, gridtune_answer& answer) const {
  Launch launch;
  const Refusal refusal = plan.launch(size, launch);
  if (refusal == Refusal::none) {
    answer = {launch.to_c(), direct_range.answer.strategy,
              direct_range.origins[is_own_size ? 0 : 1]};
  }
  return refusal;
}

[[gnu::flatten]] Refusal Answers::answer(const Size& size, gridtune_answer& answer,
                                         const ServedVariant** variant) const {
  const Served& known = by_cell_[index_.cell_of(size)];
  return answer_with(known.choice != nullptr ? known : served_by(index_.search(size)), size, answer,
                     variant);
}

[[gnu::flatten, gnu::noinline]] bool Answers::answer_by_search(std::uint64_t x, std::uint64_t y,
                                                               std::uint64_t z,
                                                               gridtune_answer& answer) const {
  const Size size{x, y, z};
  return answer_with(served_by(index_.search(size)), size, answer, nullptr) == Refusal::none;
}

Refusal Answers::answer_with(Served winner, const Size& size, gridtune_answer& answer,
                             const ServedVariant** variant) const {
  const Choice& fallback = *choice_of_.back();
  // Inside a range, only divisibility can refuse the default. Winners were never verified at such
  // sizes, and an application must not come to depend on the table for them.
  const bool has_reference =
      !asks_default_ || fallback.answer(size, false, answer) == Refusal::none;
  const bool wins = has_reference && ((winner.answer_in_direct_range(size, answer)) ||
                                      winner.choice->answer(size, size == *winner.own_size,
                                                            answer) == Refusal::none);
  if (variant != nullptr) {
    *variant = (wins ? *winner.choice : fallback).variant;
  }
  return wins ? Refusal::none : fallback.answer(size, false, answer);
}

}  // namespace gridtune::client
