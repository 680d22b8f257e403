#include "client/ptx/rewrite/coordinates.hpp"

#include <fmt/format.h>

#include <array>

#include "client/ptx/rewrite/weave.hpp"

namespace gridtune::ptx {
namespace {

using Triple = std::array<Operand, 3>;

/// A *slot* is what one real block does at a time. Without a loop, the real grid has one block for
/// each slot.
class Remapper {
 public:
  Remapper(Excerpt& excerpt, const Rewrite& rewrite)
      : excerpt_(excerpt), rewrite_(rewrite), out_(excerpt, excerpt.kernel()) {}

  std::uint32_t remap(bool has_shared_memory) && {
    const Operand pass_begins = rewrite_.loop != 0 ? out_.add_label(true) : Operand{};
    for (unsigned axis = 0; axis < 3; ++axis) {
      const bool is_used = axis < rewrite_.dimensions;
      grid_.at(axis) =
          is_used ? asked_word(out_, excerpt_.kernel(), axis * sizeof(std::uint32_t)) : constant(1);
      slot_.at(axis) = is_used ? real("%ctaid", axis) : constant(0);
    }
    if (rewrite_.loop != 0) {
      begin_loop();
      out_.place(pass_begins);
    }
    copy_body(find_coordinates());
    out_.place(body_ends_);
    if (rewrite_.loop != 0) {
      if (has_shared_memory) {
        out_.add("bar.sync", {immediate(0)});  // The next pass may write what this one still reads.
      }
      out_.add("bra", {pass_begins}, when(next_slot()));
    }
    out_.add("ret", {});
    out_.finish();
    return excerpt_.kernel().labels[body_ends_.index].instruction;
  }

 private:
  using Coordinates = std::map<std::string_view, Triple>;

  Operand constant(std::uint32_t value) { return out_.compute("mov.u32", {immediate(value)}); }
  Operand real(std::string_view name, unsigned axis) {
    return out_.compute("mov.u32",
                        {symbol(excerpt_.keep(fmt::format("{}.{}", name, "xyz"[axis])))});
  }
  Operand times_plus(const Operand& a, std::uint32_t factor, const Operand& b) {
    return out_.compute("mad.lo.u32", {a, immediate(factor), b});
  }
  /// Returns the remainder, and leaves the quotient in `number`.
  Operand take_digit(Operand& number, const Operand& base) {
    const Operand digit = out_.compute("rem.u32", {number, base});
    number = out_.compute("div.u32", {number, base});
    return digit;
  }

  /// Slots are numbered with x as the lowest digit.
  Triple slot_numbered(Operand number) {
    Triple slot = slot_;
    for (unsigned axis = 0; axis + 1 < rewrite_.dimensions; ++axis) {
      slot.at(axis) = take_digit(number, slots_.at(axis));
    }
    slot.at(rewrite_.dimensions - 1) = number;
    return slot;
  }

  void begin_loop() {
    for (unsigned axis = 0; axis < rewrite_.dimensions; ++axis) {
      const std::uint32_t together = rewrite_.blocks_together(axis);
      slots_.at(axis) = out_.compute(
          "div.u32",
          {times_plus(grid_.at(axis), axis == 0 ? rewrite_.split : 1, immediate(together - 1)),
           immediate(together)});
    }
    step_ = slot_numbered(real("%nctaid", 0));
    slot_ = slot_numbered(slot_[0]);
  }

  /// Adds the step digit by digit, which needs no division. Returns whether there is such a slot.
  Operand next_slot() {
    for (unsigned axis = 0;; ++axis) {
      const Operand& digit = slot_.at(axis);
      out_.add("add.u32", {digit, digit, step_.at(axis)});
      const Operand fits = out_.compute("setp.lt.u32", {digit, slots_.at(axis)});
      if (axis + 1 == rewrite_.dimensions) {
        return fits;
      }
      out_.add("sub.u32", {digit, digit, slots_.at(axis)}, unless(fits));
      out_.add("add.u32", {slot_.at(axis + 1), slot_.at(axis + 1), immediate(1)}, unless(fits));
    }
  }

  /// A reversed launch counts the slots from their other end.
  Triple slot_in_order() {
    const Operand asked = asked_word(out_, excerpt_.kernel(), offsetof(AskedLaunch, is_reversed));
    const Operand is_reversed = out_.compute("setp.ne.u32", {asked, immediate(0)});
    Triple slot = slot_;
    for (unsigned axis = 0; axis < rewrite_.dimensions; ++axis) {
      const Operand count = rewrite_.loop != 0 ? slots_.at(axis) : real("%nctaid", axis);
      const Operand last = out_.compute("sub.u32", {count, immediate(1)});
      const Operand from_end = out_.compute("sub.u32", {last, slot.at(axis)});
      slot.at(axis) = out_.compute("selp.u32", {from_end, slot.at(axis), is_reversed});
    }
    return slot;
  }

  Coordinates find_coordinates() {
    const Operand copy =
        rewrite_.weave > 1 ? out_.compute("mov.u32", {symbol(copy_register)}) : Operand{};
    Triple block = rewrite_.alternates ? slot_in_order() : slot_;
    Triple thread{real("%tid", 0), real("%tid", 1), real("%tid", 2)};
    if (rewrite_.woven_blocks() > 1) {
      Operand& woven = block.at(rewrite_.partners == Partners::blocks_along_x ? 0 : 1);
      woven = times_plus(woven, rewrite_.weave, copy);
    }
    if (rewrite_.pack > 1) {
      Operand packed = thread[0];
      thread[0] = take_digit(packed, immediate(rewrite_.threads_for_a_block()));
      block[0] = times_plus(block[0], rewrite_.pack, packed);
    } else if (rewrite_.split > 1) {
      thread[0] = times_plus(take_digit(block[0], immediate(rewrite_.split)),
                             rewrite_.real_block().x, thread[0]);
    }
    if (rewrite_.regroups_threads()) {
      thread = thread_numbered(thread[0], copy);
    }
    for (unsigned axis = 0; axis < 2; ++axis) {
      if (rewrite_.blocks_together(axis) > 1) {
        out_.add("bra", {body_ends_},
                 when(out_.compute("setp.ge.u32", {block.at(axis), grid_.at(axis)})));
      }
    }
    const Dim3& sides = rewrite_.block;
    return {{"%tid", thread},
            {"%ntid", {constant(sides.x), constant(sides.y), constant(sides.z)}},
            {"%ctaid", block},
            {"%nctaid", grid_}};
  }

  Triple thread_numbered(Operand number, const Operand& copy) {
    const std::uint32_t neighbours = rewrite_.woven(Partners::neighbours);
    Dim3 sides = rewrite_.block;
    sides.x /= neighbours;
    Triple thread;
    std::uint32_t left = rewrite_.threads_for_a_block();
    for (unsigned axis = 0; axis < 3; ++axis) {
      left /= sides[axis];
      thread.at(axis) = sides[axis] == 1
                            ? constant(0)
                            : (left == 1 ? number : take_digit(number, immediate(sides[axis])));
    }
    thread[0] = neighbours > 1 ? times_plus(thread[0], neighbours, copy) : thread[0];
    return thread;
  }

  /// nvcc writes most returns as a jump to one `ret`.
  [[nodiscard]] bool ends_the_thread(const Operation& operation) const {
    const Function& kernel = excerpt_.kernel();
    std::string_view name = operation.name();
    if (name == "bra" && !operation.operands.empty() &&
        operation.operands[0].kind == Operand::Kind::label) {
      const std::uint32_t target = kernel.labels[operation.operands[0].index].instruction;
      if (target < kernel.instructions.size() && kernel.instructions[target].guard == none) {
        name = kernel.instructions[target].name();
      }
    }
    return name == "ret" || name == "exit";
  }

  void copy_body(const Coordinates& coordinates) {
    out_.edit_body([&](Operation& operation) {
      if (ends_the_thread(operation)) {
        out_.add("bra", {body_ends_}, operation.guard);
        return;
      }
      for (Operand& operand : operation.operands) {
        if (const std::string_view name = operand.text;
            operand.kind == Operand::Kind::symbol && is_coordinate(name)) {
          redirect(operand, coordinates.at(name.substr(0, name.size() - 2)).at(name.back() - 'x'));
        }
      }
      out_.add(operation);
    });
  }

  Excerpt& excerpt_;
  const Rewrite& rewrite_;
  Editor out_;
  Operand body_ends_ = out_.add_label();
  Triple grid_;   // that was asked for
  Triple slot_;   // of this pass
  Triple slots_;  // how many there are
  Triple step_;
};

}  // namespace

bool is_coordinate(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  return (stem == "%tid" || stem == "%ntid" || stem == "%ctaid" || stem == "%nctaid") &&
         name.size() == stem.size() + 2 && name.back() >= 'x' && name.back() <= 'z';
}

void add_asked_launch(Function& kernel) {
  const std::uint32_t place = kernel.parameter_count++;
  kernel.variables.insert(kernel.variables.begin() + place, {.space = Space::parameter,
                                                             .bytes = sizeof(AskedLaunch),
                                                             .alignment = alignof(AskedLaunch),
                                                             .is_array = true});
  for (Operand& operand : kernel.operands) {
    operand.index += operand.kind == Operand::Kind::variable && operand.index >= place ? 1 : 0;
  }
  for (Instruction& instruction : kernel.instructions) {
    instruction.guard += instruction.guard != none ? 1 : 0;
  }
}

Operand asked_word(Editor& out, const Function& kernel, std::size_t offset) {
  const Operand parameter{.index = kernel.parameter_count - 1, .kind = Operand::Kind::variable};
  return out.compute("ld.param.u32", {at_address(parameter, static_cast<std::int64_t>(offset))});
}

std::uint32_t remap_coordinates(Excerpt& excerpt, const Rewrite& rewrite, bool has_shared_memory) {
  return Remapper{excerpt, rewrite}.remap(has_shared_memory);
}

}  // namespace gridtune::ptx
