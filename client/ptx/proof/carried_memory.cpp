#include "client/ptx/proof/carried_memory.hpp"

#include <algorithm>
#include <set>

namespace gridtune::ptx {
namespace {

/// An address as a multiple of the item, a part that is fixed for the launch, and a number.
struct ItemAddress {
  Value per_item = zero;  ///< zero if the address is not of this form
  Value fixed = zero;
  std::int64_t offset = 0;

  auto operator<=>(const ItemAddress&) const = default;
};

/// Loops within the pass, and other axes, are taken to stay within the item's row.
ItemAddress address_of(Items& items, ClosedForms& closed, const ItemEvent& item) {
  Values& values = closed.values;
  Values::Memo memo;
  const Values::Step at_first_pass = [&](Value value, const Terms& operands) {
    const Node& node = values[value];
    if (node.kind == Kind::carried) {
      return values.rewrite(items.for_item(closed(node[0]), item.pass), leaf::loop, memo,
                            at_first_pass);
    }
    return node.kind == Kind::selection &&
                   values.has(operands[1].value, leaf::index(closed.axis)) &&
                   !values.has(values.subtract(operands[1].value, operands[2].value),
                               leaf::index(closed.axis)) &&
                   values.has(value, leaf::loop)
               ? operands[1].value
               : values.rebuild(value, operands);
  };
  Value address = closed(values.rewrite(item.address, leaf::loop, memo, at_first_pass));
  // An unsigned index that could not be split is still one index.
  for (const Term& term : values.terms(address)) {
    if (const Node& node = values[term.value]; node.kind == Kind::extension &&
                                               node.type.bits == 32 &&
                                               values.has(term.value, leaf::index(closed.axis))) {
      address = values.substitute(address, term.value, node[0]);
    }
  }
  const Value per_item =
      values.part(address, [&](Value term) { return values.has(term, leaf::index(closed.axis)); });
  const bool is_linear = std::ranges::all_of(values.terms(per_item), [&](const Term& term) {
    const Terms factors = values.factors(term.value);
    return std::ranges::count(factors, closed.index, &Term::value) == 1 &&
           std::ranges::count_if(factors, [&](const Term& each) {
             return values.has(each.value, leaf::index(closed.axis));
           }) == 1;
  });
  return {
      is_linear ? per_item : zero,
      values.part(address,
                  [&](Value term) { return term != one && !values.has(term, ~leaf::argument); }),
      values.coefficient(address, one)};
}

bool stay_within_an_item(ClosedForms& closed, const ItemAddress& a, const ItemAddress& b) {
  const std::int64_t item_bytes = closed.values.coefficient(a.per_item, closed.index);
  const auto distance = static_cast<std::uint64_t>(std::max(a.offset, b.offset)) -
                        static_cast<std::uint64_t>(std::min(a.offset, b.offset));
  return a.per_item != zero && a.per_item == b.per_item && a.fixed == b.fixed &&
         (item_bytes == 0 ||
          distance < static_cast<std::uint64_t>(item_bytes < 0 ? ~item_bytes : item_bytes - 1) + 1);
}

}  // namespace

std::optional<Obstacle> find_carried_memory(Items& items, ClosedForms& closed,
                                            std::span<const ItemEvent> events) {
  const Execution& execution = closed.execution;
  std::map<const Event*, const ItemEvent*> item_events;
  std::set<std::pair<Value, ItemAddress>> written;
  for (const ItemEvent& item : events) {
    item_events[item.event] = &item;
    if (item.event->is(Action::store) || item.event->is(Action::atomic)) {
      written.emplace(execution.base_of(item.event->address), address_of(items, closed, item));
    }
  }
  for (const Event& event : execution.events) {
    if (!event.is(Action::load) || event.opcode.is_read_only || execution.is_local(event) ||
        (event.opcode.space != Space::generic && event.opcode.space != Space::global)) {
      continue;
    }
    const Value base = execution.base_of(event.address);
    const auto item = item_events.find(&event);
    const ItemAddress read =
        item != item_events.end() ? address_of(items, closed, *item->second) : ItemAddress{};
    closed.values.spend(written.size());
    if (std::ranges::any_of(written, [&](const auto& store) {
          return (store.first == base || store.first == zero || base == zero) &&
                 !stay_within_an_item(closed, store.second, read);
        })) {
      return Obstacle{"one pass of its loop may read what another has written", event.place};
    }
  }
  return std::nullopt;
}

}  // namespace gridtune::ptx
