#include "client/cli/init/dry_run/kernel_uses.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "client/ptx/symbolic/special_registers.hpp"

namespace gridtune::cli {
namespace {

using ptx::Action;

constexpr std::size_t steps_for_uses = 100'000'000;

bool is_division(const ptx::Node& node) {
  return node.kind == ptx::Kind::quotient || node.kind == ptx::Kind::remainder;
}

class UseFinder {
 public:
  UseFinder(const ptx::Module& module, const ptx::Execution& execution,
            std::span<const Field> fields)
      : module_(module), execution_(execution), values_(*execution.values), fields_(fields) {
    uses_.fields.resize(fields.size());
    values_.grant(steps_for_uses);
  }

  KernelUses find() {
    for (const ptx::Event& event : execution_.events) {
      if (!event.is(Action::warp) && !is_always_in_bounds(event) &&
          (event.address != ptx::zero || event.is(Action::trap))) {
        add_access(event);
      }
    }
    for (const Access& access : uses_.accesses) {
      // Random data may fail an assertion, as it may make a loop too long.
      trace(access.event->condition,
            access.event->is(Action::trap) ? Reach::passes : Reach::condition);
      trace(access.address, Reach::address);
      for (std::uint32_t loop = access.event->loop; loop != 0;
           loop = execution_.loops[loop].parent) {
        trace(execution_.loops[loop].continues, Reach::passes);
      }
      for (const ptx::Term& operand : access.event->operands) {
        trace(operand.value, Reach::data);
      }
    }
    // The passes of a loop that touches no memory still decide how long the kernel takes.
    for (const ptx::Loop& loop : execution_.loops) {
      trace(loop.continues, Reach::duration);
    }
    mark_switches();
    return std::move(uses_);
  }

 private:
  /// What a value decides. The first four steer the kernel.
  enum class Reach : std::uint8_t {
    address,
    bits_of_address,
    condition,
    passes,
    data,
    choice_of_data,
    duration
  };

  /// Those are the math library's accesses to its own arrays, and local ones at a fixed offset.
  bool is_always_in_bounds(const ptx::Event& event) {
    const ptx::Value base = execution_.base_of(event.address);
    if (event.opcode.space == ptx::Space::local) {
      return event.is_library_scratch || values_.constant(values_.subtract(event.address, base));
    }
    return event.is_library_scratch && event.is(Action::load) &&
           values_[base].kind == ptx::Kind::symbol;
  }

  /// A hash multiplies mixed bits by a large number. What goes into it is a seed, and no switch.
  [[nodiscard]] bool is_hashed(const ptx::Term& term) const {
    constexpr std::int64_t large = 1 << 24;
    return (term.coefficient > large || term.coefficient < -large) &&
           values_[term.value].kind == ptx::Kind::operation &&
           values_.name(term.value).starts_with("xor");
  }

  void mark_divisors_of_index(const ptx::Node& division) {
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (!values_.depends(division[0], ptx::leaf::index(axis) | ptx::leaf::shape(axis))) {
        continue;
      }
      ptx::Values::Seen seen;
      values_.walk(division[1], seen, [&](ptx::Value part) {
        for (Use* use : fields_read_by(values_[part])) {
          use->divides_index.at(axis) = true;
        }
        return values_[part].kind == ptx::Kind::product ||
               values_[part].kind == ptx::Kind::extension;
      });
    }
  }

  std::vector<Use*> fields_read_by(const ptx::Node& node) {
    std::vector<Use*> found;
    for (std::size_t i = 0; node.kind == ptx::Kind::argument && i < fields_.size(); ++i) {
      if (reads_field(node, fields_[i])) {
        found.push_back(&uses_.fields[i]);
      }
    }
    return found;
  }

  std::vector<Use*> memories_at(ptx::Value address, Access& access) {
    std::vector<Use*> found;
    ptx::Values::Seen seen;
    values_.walk(address, seen, [&](ptx::Value value) {
      const ptx::Node& node = values_[value];
      for (std::size_t i = 0; node.kind == ptx::Kind::argument && i < fields_.size(); ++i) {
        if (fields_[i].is_pointer && reads_field(node, fields_[i])) {
          access.pointers.push_back(i);
          found.push_back(&uses_.fields[i]);
        }
      }
      if (const auto* variable =
              node.kind == ptx::Kind::symbol ? module_.variable(values_.name(value)) : nullptr) {
        if (variable->space != ptx::Space::shared && variable->space != ptx::Space::local) {
          found.push_back(&uses_.variables[variable->name]);
        }
        uses_.has_dynamic_shared = uses_.has_dynamic_shared ||
                                   (variable->space == ptx::Space::shared && variable->bytes == 0);
      }
      return node.kind != ptx::Kind::result && node.kind != ptx::Kind::decision &&
             node.kind != ptx::Kind::counter;
    });
    return found;
  }

  bool stores_a_time(const ptx::Event& event) {
    bool found = false;
    for (const ptx::Term& operand : event.operands) {
      values_.walk(operand.value, timeless_, [&](ptx::Value value) {
        found = found ||
                (values_[value].kind == ptx::Kind::result && ptx::is_clock(values_.name(value)));
        return !found;
      });
    }
    if (found) {
      timeless_.clear();
    }
    return found;
  }

  void add_access(const ptx::Event& event) {
    Access access{&event, event.address, event.bytes};
    const bool copies = event.name.starts_with("cp.async.c") && !event.operands.empty() &&
                        values_[event.address].operands.size() == 2;
    if (copies) {
      access.address = values_[event.address][1];
      access.bytes =
          static_cast<std::uint32_t>(values_.constant(event.operands[0].value).value_or(0));
    }
    const bool is_followed = copies || (!event.is(Action::other) && !event.opcode.needs_warp);
    const bool only_reads = event.is(Action::load) || copies || event.name.starts_with("wmma.load");
    const bool only_writes = event.is(Action::store) || event.name.starts_with("wmma.store");
    const std::vector<Use*> memories = memories_at(access.address, access);
    for (Use* use : memories) {
      use->is_read = use->is_read || !only_writes;
      use->is_written = use->is_written || !only_reads;
      use->is_unfollowed = use->is_unfollowed || !is_followed;
      use->has_unknown_role =
          use->has_unknown_role || (!is_followed && !only_reads && !only_writes);
      use->holds_times = use->holds_times || stores_a_time(event);
      use->accessed_as.push_back(event.opcode.type);
    }
    for (const ptx::Term& result : event.results) {
      // A compare-and-swap loop is how a sum of real numbers is made.
      sources_[result.value] = {
          memories, event.is(Action::atomic) && (event.opcode.mode != "cas" || event.loop == 0)};
    }
    uses_.accesses.push_back(std::move(access));
  }

  /// The memories that a test reads, if all threads read the same elements of them.
  std::vector<Use*> read_alike_by(ptx::Value test) {
    constexpr std::uint32_t varying = ~(ptx::leaf::argument | ptx::leaf::opaque);
    std::vector<Use*> found;
    bool is_alike = true;
    ptx::Values::Seen seen;
    values_.walk(test, seen, [&](ptx::Value value) {
      const auto source = sources_.find(value);
      if (source != sources_.end()) {
        is_alike = is_alike && !values_.has(value, varying);
        std::ranges::copy(source->second.first, std::back_inserter(found));
      }
      return source == sources_.end();
    });
    return is_alike ? found : std::vector<Use*>{};
  }

  /// Finds the tests of such elements that a thread must pass to write any buffer.
  void mark_switches() {
    std::vector<ptx::Value> conditions;
    for (const Access& access : uses_.accesses) {
      if (!access.pointers.empty() && !access.event->is(Action::load)) {
        conditions.push_back(access.event->condition);
      }
    }
    for (const ptx::Value test : values_.tests(conditions.empty() ? ptx::one : conditions[0])) {
      const auto all_need = [&](ptx::Value outcome) {
        return std::ranges::all_of(conditions,
                                   [&](ptx::Value each) { return values_.implies(each, outcome); });
      };
      for (Use* use : read_alike_by(test)) {
        use->holds_switch = use->holds_switch || all_need(values_.test(test)) ||
                            all_need(values_.negate(values_.test(test)));
      }
    }
  }

  /// Marks all that `root` depends on.
  void trace(ptx::Value root, Reach first) {
    for (std::vector<std::pair<ptx::Value, Reach>> open{{root, first}}; !open.empty();) {
      const auto [value, reach] = open.back();
      open.pop_back();
      if (!seen_[reach].insert(value).second || !mark(value, reach)) {
        continue;
      }
      const ptx::Node& node = values_[value];
      if (is_division(node) && reach <= Reach::condition) {
        mark_divisors_of_index(node);
      }
      for (std::size_t i = 0; i < node.operands.size(); ++i) {
        open.emplace_back(node[i], reach_of_operand(value, i, reach));
      }
    }
  }

  [[nodiscard]] Reach reach_of_operand(ptx::Value value, std::size_t index, Reach reach) const {
    const ptx::Node& node = values_[value];
    const bool is_test = node.kind == ptx::Kind::decision;
    if (reach <= Reach::bits_of_address && (is_test || (is_division(node) && index == 1))) {
      return Reach::condition;
    }
    // Two strides may be compared, to share their arithmetic. That makes neither a bound.
    if (reach == Reach::condition && node.kind == ptx::Kind::equal &&
        std::ranges::all_of(node.operands, [this](const ptx::Term& side) {
          return values_[side.value].kind == ptx::Kind::argument;
        })) {
      return Reach::address;
    }
    if (reach == Reach::address && largest_value(values_, value)) {
      return Reach::bits_of_address;
    }
    if (reach >= Reach::choice_of_data && is_hashed(node.operands[index])) {
      return Reach::data;
    }
    return reach == Reach::data && is_test ? Reach::choice_of_data : reach;
  }

  /// Returns whether its operands count too.
  bool mark(ptx::Value value, Reach reach) {
    if (const auto source = sources_.find(value); source != sources_.end()) {
      for (Use* use : source->second.first) {
        use->holds_indices = use->holds_indices || reach == Reach::address;
        use->holds_counts = use->holds_counts || reach == Reach::passes;
        use->holds_counter = use->holds_counter || source->second.second;
      }
      return false;
    }
    for (Use* use : fields_read_by(values_[value])) {
      use->steers = use->steers || reach < Reach::data;
      use->bounds = use->bounds || reach == Reach::condition || reach == Reach::passes;
      use->is_tested = use->is_tested || reach == Reach::choice_of_data;
      use->ends_a_loop = use->ends_a_loop || reach == Reach::duration;
    }
    return true;
  }

  const ptx::Module& module_;
  const ptx::Execution& execution_;
  ptx::Values& values_;
  std::span<const Field> fields_;
  KernelUses uses_;
  std::map<ptx::Value, std::pair<std::vector<Use*>, bool>> sources_;  // and whether it counts
  std::map<Reach, ptx::Values::Seen> seen_;
  ptx::Values::Seen timeless_;  // values that depend on no clock
};

}  // namespace

bool reads_field(const ptx::Node& argument, const Field& field) {
  return argument.serial == field.parameter && argument.number < field.offset + field.bytes &&
         argument.number + (argument.type.bits / 8) > field.offset;
}

std::optional<std::int64_t> largest_value(const ptx::Values& values, ptx::Value value) {
  constexpr std::int64_t most = 1 << 16;
  const ptx::Node& node = values[value];
  std::optional<std::int64_t> largest;
  if (node.kind == ptx::Kind::mask) {
    largest = values.constant(node[1]) ? values.constant(node[1]) : values.constant(node[0]);
  } else if (node.kind == ptx::Kind::remainder && !node.type.is_signed() &&
             values.constant(node[1])) {
    largest = *values.constant(node[1]) - 1;
  } else if (node.kind == ptx::Kind::extension && !node.type.is_signed() && node.type.bits <= 8) {
    largest = (1 << node.type.bits) - 1;
  } else if (const auto by =
                 node.kind == ptx::Kind::shift ? values.constant(node[1]) : std::nullopt;
             by > 0 && by < node.type.bits && !node.type.is_signed()) {
    largest = UINT64_MAX >> (64 - node.type.bits + *by);
  }
  return largest >= 0 && largest < most ? largest : std::nullopt;
}

void infer_types(const ptx::Execution& execution, const ptx::Function& kernel,
                 std::span<Field> fields) {
  execution.values->grant(steps_for_uses);
  std::vector<bool> is_base(fields.size());
  for (const ptx::Event& event : execution.events) {
    const ptx::Node& base = (*execution.values)[execution.base_of(event.address)];
    if (base.kind == ptx::Kind::argument && base.serial < is_base.size()) {
      is_base[base.serial] = true;
    }
  }
  for (Field& field : fields) {
    const ptx::Variable& parameter = kernel.parameters()[field.parameter];
    if (!field.is_declared && !parameter.is_array) {
      field.is_pointer = parameter.is_pointer || is_base[field.parameter];
      const bool is_real = parameter.type.kind == ptx::Type::Kind::real;
      field.type = find_type(
          field.is_pointer ? "" : fmt::format("{}{}", is_real ? "float" : "int", 8 * field.bytes));
    }
  }
}

KernelUses find_uses(const ptx::Module& module, const ptx::Function& kernel,
                     const ptx::Execution& execution, std::span<const Field> fields) {
  KernelUses uses = UseFinder{module, execution, fields}.find();
  for (const ptx::Function* function : module.reachable_from(kernel)) {
    for (unsigned axis = 0; axis < 3; ++axis) {
      uses.reads_axis.at(axis) =
          uses.reads_axis.at(axis) ||
          std::ranges::count(function->operands, std::string{"%ctaid."} + "xyz"[axis],
                             &ptx::Operand::text) != 0;
    }
  }
  return uses;
}

}  // namespace gridtune::cli
