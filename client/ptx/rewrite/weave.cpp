#include "client/ptx/rewrite/weave.hpp"

#include <algorithm>

#include "client/model/error.hpp"
#include "client/ptx/rewrite/cooperation.hpp"
#include "client/ptx/rewrite/merged_accesses.hpp"

namespace gridtune::ptx {
namespace {

/// Each copy has a predicate that says whether it is active, and one for each block at which it may
/// wait. A block runs only while some copy is active.
class Weaver {
 public:
  Weaver(Excerpt& excerpt, unsigned count)
      : out_(excerpt, excerpt.kernel()),
        copies_(excerpt.kernel(), out_, count),
        lockstep_(copies_.lockstep()),
        active_(add_predicates(true)) {
    std::set<std::uint32_t> not_unrolled;
    for (const Label& label : excerpt.kernel().labels) {
      not_unrolled.insert(label.is_not_unrolled ? label.instruction : none);
    }
    for (const Block& block : lockstep_.blocks()) {
      labels_.push_back(
          out_.add_label(block.end > block.begin && not_unrolled.contains(block.begin)));
      waits_.push_back(block.is_awaited ? add_predicates(false) : Predicates{});
    }
  }

  std::uint32_t weave(std::uint32_t body_ends) && {
    for (std::uint32_t index = 0; const Block& block : lockstep_.blocks()) {
      require_arrival_together(block, body_ends);
      enter(block, index++);
      add_block(block);
      leave(block);
    }
    out_.add("ret", {});
    out_.finish();
    return merged_bytes_ != none ? merged_bytes_ : 0;
  }

 private:
  using Block = Lockstep::Block;
  using Predicates = std::vector<Operand>;

  Predicates add_predicates(bool value) {
    Predicates predicates(copies_.count());
    std::ranges::generate(predicates,
                          [&] { return out_.compute("mov.pred", {immediate(value ? 1 : 0)}); });
    return predicates;
  }

  Operand combined(std::string_view opcode, const Predicates& predicates) {
    Operand all = predicates.front();
    for (const Operand& next : std::span{predicates}.subspan(1)) {
      all = out_.compute(opcode, {all, next});
    }
    return all;
  }

  Operand active_and(unsigned copy, Predicate other) {
    if (other.variable == none) {
      return active_[copy];
    }
    const Operand given{.index = other.variable, .kind = Operand::Kind::variable};
    return out_.compute(
        "and.pred", {active_[copy], other.is_negated ? out_.compute("not.pred", {given}) : given});
  }

  /// Otherwise one thread's copies could take their turns in another order than its neighbour's.
  void require_arrival_together(const Block& block, std::uint32_t body_ends) const {
    const bool others_have_ended = std::ranges::all_of(block.waiting, [&](std::uint32_t other) {
      return lockstep_.blocks()[other].begin == body_ends;
    });
    for (std::uint32_t i = block.begin; i < block.end; ++i) {
      const Operation& operation = lockstep_.operation(i);
      if ((is_barrier(operation) || lockstep_.opcode(i).needs_warp) &&
          !(others_have_ended && lockstep_.has_uniform_guard(operation))) {
        throw Error("its blocks may not all come to {} together", operation.opcode);
      }
    }
  }

  void enter(const Block& block, std::uint32_t index) {
    out_.place(labels_[index]);
    if (!block.is_awaited) {
      return;
    }
    for (unsigned copy = 0; copy < copies_.count(); ++copy) {
      out_.add("or.pred", {active_[copy], active_[copy], waits_[index][copy]});
      out_.move(waits_[index][copy], immediate(0));
    }
    if (!block.waiting.empty()) {
      out_.add("bra", {labels_[*block.waiting.begin()]}, unless(combined("or.pred", active_)));
    }
  }

  /// With accesses to merge, the block has a second form, for when all copies are active and their
  /// addresses allow it.
  void add_block(const Block& block) {
    const MergedAccesses merged{copies_, block, out_};
    const Operand done = out_.add_label();
    if (!merged.empty()) {
      merged_bytes_ = std::min(merged_bytes_, merged.least_bytes());
      Predicates checks = merged.add_checks();
      if (!block.waiting.empty()) {
        checks.insert(checks.end(), active_.begin(), active_.end());
      }
      const Operand narrow = out_.add_label();
      out_.add("bra", {narrow}, unless(combined("and.pred", checks)));
      for (std::uint32_t i = block.begin; i < block.end; ++i) {
        merged.has(i) ? merged.add(i) : add_instruction({}, i);
      }
      out_.add("bra", {done});
      out_.place(narrow);
    }
    for (std::uint32_t i = block.begin; i < block.end; ++i) {
      add_instruction(block, i);
    }
    out_.place(done);
  }

  /// Of `block`, only the places at which copies wait count.
  void add_instruction(const Block& block, std::uint32_t index) {
    const Opcode& opcode = lockstep_.opcode(index);
    const std::vector<std::uint32_t> written = lockstep_.operation(index).destinations();
    if (opcode.action == Action::branch || opcode.action == Action::leave) {
      return;
    }
    if (is_barrier(lockstep_.operation(index)) ||
        (!written.empty() && lockstep_.spread(written.front()).is_uniform())) {
      out_.add(copies_.own_operation(index, 0));
      return;
    }
    const bool must_keep = std::ranges::any_of(
        written, [&](std::uint32_t variable) { return lockstep_.is_awaited(block, variable); });
    const bool needs_guard =
        must_keep || (!block.waiting.empty() && opcode.action > Action::compute);
    for (unsigned copy = 0; copy < copies_.count(); ++copy) {
      Operation own = copies_.own_operation(index, copy);
      if (needs_guard) {
        if (!must_keep && own.guard.variable == none) {
          clear_destinations(own);
        }
        own.guard = when(active_and(copy, own.guard));
      }
      out_.add(own);
    }
  }

  /// The assembler would otherwise keep their old values alive for an instruction that is guarded.
  void clear_destinations(const Operation& operation) {
    const std::vector<std::uint32_t> read = operation.sources();
    for (const std::uint32_t variable : operation.destinations()) {
      const Operand destination{.index = variable, .kind = Operand::Kind::variable};
      if (std::ranges::count(read, variable) == 0 && out_.bits_of(destination) <= 64) {
        out_.move(destination, immediate(0));
      }
    }
  }

  void leave(const Block& block) {
    const std::vector<std::uint32_t>& successors = block.successors;
    if (successors.empty()) {
      return;
    }
    const auto [earlier, later] = std::ranges::minmax(successors);
    if (earlier == later) {
      go_to(earlier, block.waiting);
    } else if (!block.is_divergent) {
      const Predicate jumps = lockstep_.operation(block.end - 1).guard;
      const Operand stays = out_.add_label();
      out_.add("bra", {stays}, {jumps.variable, !jumps.is_negated});
      go_to(successors.front(), block.waiting);
      out_.place(stays);
      go_to(successors.back(), block.waiting);
    } else {
      for (unsigned copy = 0; copy < copies_.count(); ++copy) {
        Predicate goes_later = copies_.own_operation(block.end - 1, copy).guard;
        goes_later.is_negated = goes_later.is_negated != (later != successors.front());
        make_wait(copy, later, active_and(copy, goes_later));
      }
      Lockstep::Blocks waiting = block.waiting;
      waiting.insert(later);
      if (earlier < *waiting.begin()) {
        out_.add("bra", {labels_[earlier]}, when(combined("or.pred", active_)));
        go_to(*waiting.begin(), waiting);
      } else {
        go_to(earlier, waiting);
      }
    }
  }

  /// `does` holds only if the copy is active.
  void make_wait(unsigned copy, std::uint32_t block, const Operand& does) {
    out_.add("or.pred", {waits_[block][copy], waits_[block][copy], does});
    out_.add("xor.pred", {active_[copy], active_[copy], does});
  }

  /// Copies that wait at an earlier block go first.
  void go_to(std::uint32_t block, const Lockstep::Blocks& waiting) {
    const std::uint32_t next = waiting.empty() ? block : std::min(block, *waiting.begin());
    for (unsigned copy = 0; next != block && copy < copies_.count(); ++copy) {
      make_wait(copy, block, active_[copy]);
    }
    out_.add("bra", {labels_[next]});
  }

  Editor out_;
  Copies copies_;
  const Lockstep& lockstep_;
  Predicates active_;
  std::vector<Operand> labels_;    // of each block
  std::vector<Predicates> waits_;  // at each block
  std::uint32_t merged_bytes_ = none;
};

}  // namespace

std::uint32_t weave_copies(Excerpt& excerpt, unsigned count, std::uint32_t body_ends) {
  return Weaver{excerpt, count}.weave(body_ends);
}

}  // namespace gridtune::ptx
