#include "client/cli/init/dry_run/indices.hpp"

#include <algorithm>

namespace gridtune::cli {
namespace {

using ValueSet = std::set<ptx::Value>;

/// A walk does not enter what is loaded, and a loop's registers may depend on each other.
ValueSet values_made_of(ValueSet found, const ValueSet& among, const ptx::Values& values) {
  for (std::size_t before = 0; std::exchange(before, found.size()) != found.size();) {
    std::ranges::copy_if(among, std::inserter(found, found.end()), [&](ptx::Value each) {
      return values[each].kind != ptx::Kind::result &&
             std::ranges::any_of(values[each].operands,
                                 [&found](auto& operand) { return found.contains(operand.value); });
    });
  }
  return found;
}

bool grows_with(const ptx::Node& node, const ValueSet& indexed) {
  using enum ptx::Kind;
  return std::ranges::count(std::array{sum, product, extension, selection, carried, result},
                            node.kind) != 0 &&
         std::ranges::none_of(node.operands, [&indexed](const ptx::Term& term) {
           return term.coefficient < 0 && indexed.contains(term.value);
         });
}

ValueSet steering_values(const ptx::Execution& execution, const KernelUses& uses) {
  ptx::Values& values = *execution.values;
  ptx::Values::Seen seen;
  const auto add = [&](ptx::Value root) {
    values.walk(root, seen,
                [&](ptx::Value each) { return values[each].kind != ptx::Kind::result; });
  };
  for (const Access& access : uses.accesses) {
    add(access.address);
    add(access.event->condition);
  }
  for (const ptx::Loop& loop : execution.loops) {
    add(loop.entered);
    add(loop.continues);
  }
  return {seen.begin(), seen.end()};
}

/// Two threads with the same index would race.
bool is_stored_through(const ValueSet& indexed, const KernelUses& uses) {
  return std::ranges::any_of(uses.accesses, [&indexed](const Access& access) {
    const ptx::Event& event = *access.event;
    return !access.pointers.empty() && indexed.contains(access.address) &&
           (event.is(ptx::Action::store) || event.opcode.mode == "exch");
  });
}

/// One thread would load what another stores.
bool stores_to_any(const std::set<std::size_t>& tables, const KernelUses& uses) {
  return std::ranges::any_of(uses.accesses, [&tables](const Access& access) {
    return access.event->is(ptx::Action::store) &&
           std::ranges::find_first_of(access.pointers, tables) != access.pointers.end();
  });
}

ValueSet bins_among(const ValueSet& all, const ptx::Values& values) {
  ValueSet data;
  std::ranges::copy_if(all, std::inserter(data, data.end()),
                       [&](ptx::Value each) { return values[each].kind == ptx::Kind::result; });
  data = values_made_of(data, all, values);
  std::erase_if(data, [&](ptx::Value each) { return !largest_value(values, each); });
  return data;
}

/// Is empty unless all that the kernel does with the buffer is to load its elements one by one.
ValueSet loaded_indices(const KernelUses& uses, std::size_t index, const Field& field) {
  const Use& use = uses.fields[index];
  if (!use.holds_indices || use.holds_counts || use.is_written || use.is_unfollowed ||
      field.is_record || !field.type || field.type->is_real()) {
    return {};
  }
  ValueSet loaded;
  for (const Access& access : uses.accesses) {
    if (std::ranges::count(access.pointers, index) == 0) {
      continue;
    }
    const ptx::Terms& results = access.event->results;
    if (access.pointers.size() != 1 || access.bytes != results.size() * field.type->scalar_bytes) {
      return {};
    }
    std::ranges::transform(results, std::inserter(loaded, loaded.end()), &ptx::Term::value);
  }
  return loaded;
}

}  // namespace

Indices find_indices(const ptx::Execution& execution, const KernelUses& uses,
                     std::span<const Field> fields) {
  ptx::Values& values = *execution.values;
  const ValueSet all = steering_values(execution, uses);
  Indices found;
  const auto hide_irregular = [&](const ValueSet& indexed) {
    for (const ptx::Value each : indexed) {
      if (!grows_with(values[each], indexed)) {
        found.fixed.try_emplace(each);
      }
    }
  };
  const ValueSet bins = bins_among(all, values);
  if (const ValueSet binned = values_made_of(bins, all, values); !is_stored_through(binned, uses)) {
    std::ranges::for_each(
        bins, [&](ptx::Value each) { found.fixed[each] = largest_value(values, each); });
    hide_irregular(binned);
  }
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const ValueSet loaded = loaded_indices(uses, field, fields[field]);
    const ValueSet indexed = values_made_of(loaded, all, values);
    std::set<std::size_t> tables;
    bool is_safe = !loaded.empty() && !is_stored_through(indexed, uses);
    for (const Access& access : uses.accesses) {
      if (indexed.contains(access.address)) {
        tables.insert(access.pointers.begin(), access.pointers.end());
        is_safe = is_safe && !access.pointers.empty();
      }
    }
    if (is_safe && !stores_to_any(tables, uses)) {
      found.tables[field] = tables;
      std::ranges::for_each(loaded, [&](ptx::Value each) { found.loads[each] = field; });
      hide_irregular(indexed);
    }
  }
  return found;
}

}  // namespace gridtune::cli
