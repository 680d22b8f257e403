#include "client/cli/init/host/path_merger.hpp"

#include <algorithm>

namespace gridtune::cli {

/// Whether `usual` is a default that `option` replaces, as one from a command line does.
bool PathMerger::is_default(ptx::Value condition, const HostValue& usual, const HostValue& option) {
  if (!usual.place.empty() || !option.place.empty()) {
    return callers_.has(usual.place);
  }
  const auto variable = values_.variable_of(usual.number);
  if (variable ? !values_.variables[*variable].value : graph_.constant(usual.number) <= 1) {
    return false;
  }
  const VariableSet given = values_.variables_in(option.number);
  const VariableSet tested = given.empty() ? given : values_.variables_in(condition);
  return !given.empty() && std::ranges::none_of(given, [&](std::size_t each) {
    return values_.variables[each].value || tested.contains(each);
  });
}

/// `a` if the condition holds, and else `b`.
HostValue PathMerger::merged(ptx::Value condition, const HostValue& a, const HostValue& b) {
  if (a == b) {
    return a;
  }
  for (const bool is_first : {true, false}) {
    if (is_default(condition, is_first ? a : b, is_first ? b : a)) {
      if (const ptx::Value narrowed =
              graph_.both(assumed, is_first ? condition : graph_.negate(condition));
          narrowed != ptx::zero) {
        assumed = narrowed;
        return is_first ? a : b;
      }
    }
  }
  return {a.place.empty() && b.place.empty() ? graph_.select(condition, a.number, b.number)
                                             : values_.lost()};
}

/// Where a call has overwritten a place on one path only, the other path's value must not stand for
/// both. This lists the place in `memory` too, as the input that the call has left there.
void PathMerger::list_overwritten(HostMemory& memory, const HostMemory& other) {
  for (const auto& [place, value] : other.entries) {
    if (HostMemory::holds_origin(place) || memory.find(place) != nullptr) {
      continue;
    }
    if (const std::string origin = memory.origin_of(place);
        origin != place && origin != other.origin_of(place)) {
      memory.entries[place] = inputs_.at(origin);
    }
  }
}

HostPath PathMerger::merge(std::span<HostPath> paths) {
  HostPath all{0, paths[0].condition, std::move(paths[0].memory), paths[0].result};
  for (HostPath& path : paths.subspan(1)) {
    list_overwritten(all.memory, path.memory);
    list_overwritten(path.memory, all.memory);
    all.condition = graph_.either(all.condition, path.condition);
    const ptx::Value is_this = graph_.given(path.condition, all.condition);
    all.result = merged(is_this, path.result, all.result);
    graph_.spend(path.memory.entries.size());
    for (const auto& [place, value] : path.memory.entries) {
      HostValue& held = all.memory.entries.try_emplace(place, value).first->second;
      if (held != value && HostMemory::holds_origin(place)) {
        held = {.place = inputs_.new_origin(held.place.starts_with(HostMemory::lost) ||
                                            value.place.starts_with(HostMemory::lost))};
      } else {
        held = merged(is_this, value, held);
      }
    }
  }
  return all;
}

}  // namespace gridtune::cli
