#include "client/ptx/rewrite/merged_accesses.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "client/model/keys/rewrite.hpp"

namespace gridtune::ptx {
namespace {

/// "ld.global.nc" of "ld.global.nc.v2.f32".
std::string_view without_type(std::string_view opcode) {
  opcode = opcode.substr(0, opcode.rfind('.'));
  return opcode.ends_with(".v2") || opcode.ends_with(".v4") ? opcode.substr(0, opcode.size() - 3)
                                                            : opcode;
}

bool is_plain_access(std::string_view opcode) {
  static const std::set<std::string_view> plain{
      "ld",           "ld.shared",    "ld.global",    "ld.global.nc", "ld.global.ca",
      "ld.global.cg", "ld.global.cs", "ld.global.lu", "st",           "st.shared",
      "st.global",    "st.global.wb", "st.global.cg", "st.global.cs", "st.global.wt"};
  return plain.contains(without_type(opcode));
}

std::vector<Operand> as_vector(std::span<const Operand> parts) {
  std::vector<Operand> vector{parts.begin(), parts.end()};
  for (Operand& part : vector) {
    part.is_in_vector = parts.size() > 1;
  }
  return vector;
}

std::vector<Operand> joined(std::vector<Operand> first, const std::vector<Operand>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

MergedAccesses::MergedAccesses(const Copies& copies, const Lockstep::Block& block, Editor& out)
    : copies_(copies), block_(block), out_(out) {
  for (std::uint32_t i = block.begin; i < block.end; ++i) {
    if (const auto access = mergeable(i); access && compute_ahead(access->address.index, i)) {
      accesses_[i] = *access;
    }
  }
}

std::optional<MergedAccesses::Access> MergedAccesses::mergeable(std::uint32_t instruction) const {
  const Lockstep& lockstep = copies_.lockstep();
  const Operation& operation = lockstep.operation(instruction);
  const auto is_simple = [](const Operand& each) {
    return each.position < 2 && (each.kind == Operand::Kind::variable ||
                                 (each.kind == Operand::Kind::integer && !each.is_address));
  };
  if (!is_plain_access(operation.opcode) || operation.guard.variable != none ||
      std::ranges::count(operation.operands, true, &Operand::is_address) != 1 ||
      !std::ranges::all_of(operation.operands, is_simple)) {
    return std::nullopt;
  }
  Access access{*std::ranges::find(operation.operands, true, &Operand::is_address)};
  access.bytes = static_cast<std::uint32_t>(operation.operands.size() - 1) *
                 lockstep.opcode(instruction).type.bits / 8;
  access.wide_bytes = std::min(access.bytes * copies_.count(), widest_access);
  const Spread spread = lockstep.spread(access.address.index);
  // One misaligned access would keep the whole block from its wide form.
  const bool is_likely_aligned =
      access.wide_bytes >= sizeof(std::uint32_t) &&
      access.address.number % access.wide_bytes == 0 &&
      std::cmp_less(std::countr_zero(access.wide_bytes) - 1, spread.likely_zeros);
  return !spread.is_varying && spread.stride == access.bytes && access.bytes < widest_access &&
                 is_likely_aligned
             ? std::optional{access}
             : std::nullopt;
}

bool MergedAccesses::compute_ahead(std::uint32_t variable, std::uint32_t before) {
  const Lockstep& lockstep = copies_.lockstep();
  std::set<std::uint32_t> needed{variable};
  std::set<std::uint32_t> slice;
  for (std::uint32_t i = before; i-- > block_.begin && !needed.empty();) {
    const Operation& operation = lockstep.operation(i);
    std::size_t supplied = 0;
    for (const std::uint32_t written : operation.destinations()) {
      supplied += needed.erase(written);
    }
    if (supplied == 0) {
      continue;
    }
    const Opcode& opcode = lockstep.opcode(i);
    if (operation.guard.variable != none ||
        (opcode.action > Action::compute && opcode.space != Space::parameter &&
         opcode.space != Space::constant)) {
      return false;
    }
    slice.insert(i);
    std::ranges::copy(operation.sources(), std::inserter(needed, needed.end()));
  }
  ahead_.merge(slice);
  return true;
}

std::uint32_t MergedAccesses::least_bytes() const {
  return std::ranges::min(accesses_ | std::views::values, {}, &Access::bytes).bytes;
}

/// They go into new registers, so the block still finds its own as they were.
std::map<std::uint32_t, Operand> MergedAccesses::add_addresses(unsigned copy) const {
  std::map<std::uint32_t, Operand> addresses;
  std::map<std::uint32_t, Operand> renamed;
  const auto rename = [&](Operand& operand) {
    if (operand.kind == Operand::Kind::variable && renamed.contains(operand.index)) {
      redirect(operand, renamed.at(operand.index));
    }
  };
  for (std::uint32_t i = block_.begin; i < block_.end; ++i) {
    if (has(i)) {
      rename(addresses[i] = copies_.own_register(accesses_.at(i).address.index, copy));
    }
    if (!ahead_.contains(i)) {
      continue;
    }
    Operation own = copies_.own_operation(i, copy);
    for (Operand& operand : own.operands | std::views::reverse) {
      if (own.writes(operand)) {
        renamed[operand.index] = out_.add_register(out_.bits_of(operand));
      }
      rename(operand);
    }
    out_.add(own);
  }
  return addresses;
}

std::vector<Operand> MergedAccesses::add_checks() const {
  const unsigned last_copy = copies_.count() - 1;
  const auto firsts = add_addresses(0);
  const auto lasts = add_addresses(last_copy);
  std::vector<Operand> checks;
  for (const auto& [instruction, access] : accesses_) {
    const Operand& first = firsts.at(instruction);
    const auto require = [&](std::string_view opcode, const Operand& a, const Operand& b,
                             std::int64_t result) {
      const unsigned bits = out_.bits_of(first);
      const Operand found = out_.compute(fmt::format("{}{}", opcode, bits), {a, b});
      checks.push_back(out_.compute(fmt::format("setp.eq.u{}", bits), {found, immediate(result)}));
    };
    require("and.b", first, immediate(access.wide_bytes - 1), 0);
    if (copies_.lockstep().spread(access.address.index).may_wrap) {
      require("sub.u", lasts.at(instruction), first, std::int64_t{last_copy} * access.bytes);
    }
  }
  return checks;
}

void MergedAccesses::add(std::uint32_t instruction) const {
  const Access& access = accesses_.at(instruction);
  const Opcode& opcode = copies_.lockstep().opcode(instruction);
  const bool is_load = opcode.action == Action::load;
  std::vector<Operand> values;
  for (unsigned copy = 0; copy < copies_.count(); ++copy) {
    for (Operand& operand : copies_.own_operation(instruction, copy).operands) {
      if (operand.is_in_vector = false; !operand.is_address) {
        values.push_back(operand);
      }
    }
  }
  const unsigned word_bits = std::max<unsigned>(opcode.type.bits, 32);
  const std::size_t in_a_word = word_bits / opcode.type.bits;
  std::vector<Operand> words(values.size() / in_a_word);
  const auto values_in = [&](std::size_t word) {
    return std::span{values}.subspan(word * in_a_word, in_a_word);
  };
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] = out_.add_register(word_bits); !is_load) {
      pack(words[i], values_in(i), opcode.type);
    }
  }
  const std::size_t at_once = access.wide_bytes * 8 / word_bits;
  const std::string wide =
      fmt::format("{}{}.b{}", without_type(copies_.lockstep().operation(instruction).opcode),
                  at_once > 1 ? fmt::format(".v{}", at_once) : "", word_bits);
  for (std::size_t i = 0; i < words.size(); i += at_once) {
    const std::vector place{
        at_address(copies_.own_register(access.address.index, 0),
                   access.address.number + static_cast<std::int64_t>(i * word_bits / 8))};
    const std::vector<Operand> vector = as_vector(std::span{words}.subspan(i, at_once));
    out_.add(wide, is_load ? joined(vector, place) : joined(place, vector));
  }
  for (std::size_t i = 0; is_load && i < words.size(); ++i) {
    unpack(words[i], values_in(i), opcode.type);
  }
}

/// A register may be wider than the type that is loaded into it, or stored from it.
void MergedAccesses::unpack(const Operand& word, std::span<const Operand> values, Type type) const {
  std::vector<Operand> parts(values.size());
  std::ranges::generate(parts, [&] { return out_.add_register(type.bits); });
  out_.add(fmt::format("mov.b{}", out_.bits_of(word)), joined(as_vector(parts), {word}));
  for (std::size_t i = 0; i < values.size(); ++i) {
    out_.add(fmt::format("cvt.{0}{1}.{0}{2}", type.is_signed() ? 's' : 'u', out_.bits_of(values[i]),
                         type.bits),
             {values[i], parts[i]});
  }
}

void MergedAccesses::pack(const Operand& word, std::span<const Operand> values, Type type) const {
  std::vector<Operand> parts;
  for (const Operand& value : values) {
    const Operand& part = parts.emplace_back(out_.add_register(type.bits));
    value.kind == Operand::Kind::integer
        ? out_.move(part, value)
        : out_.add(fmt::format("cvt.u{}.u{}", type.bits, out_.bits_of(value)), {part, value});
  }
  out_.add(fmt::format("mov.b{}", out_.bits_of(word)), joined({word}, as_vector(parts)));
}

}  // namespace gridtune::ptx
