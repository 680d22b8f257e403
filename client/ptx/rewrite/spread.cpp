#include "client/ptx/rewrite/spread.hpp"

#include <algorithm>
#include <bit>

namespace gridtune::ptx {
namespace {

constexpr unsigned all_zeros = 64;
/// With this, a warp's values pass the end of 32 bits at most once.
constexpr std::int64_t longest_stride = 1 << 24;

unsigned zeros_of(std::int64_t number) {
  return std::countr_zero(static_cast<std::uint64_t>(number));
}

Spread bounded(Spread spread) {
  spread.zeros = std::min(spread.zeros, all_zeros);
  spread.likely_zeros = std::min(spread.likely_zeros, all_zeros);
  return spread.is_varying || std::abs(spread.stride) > longest_stride ? Spread::varying() : spread;
}

Spread sum(const Spread& a, const Spread& b, std::int64_t sign = 1) {
  // One wrap could hide another.
  const bool hides_a_wrap = (a.may_wrap || b.may_wrap) && !a.is_uniform() && !b.is_uniform();
  return bounded({a.is_varying || b.is_varying || hides_a_wrap, a.stride + (sign * b.stride),
                  std::min(a.zeros, b.zeros), std::min(a.likely_zeros, b.likely_zeros),
                  a.may_wrap || b.may_wrap});
}

Spread scaled(Spread a, std::int64_t factor) {
  if (factor == 0 || (a.stride != 0 && (factor > longest_stride || factor < -longest_stride))) {
    return Spread::varying();
  }
  a.stride *= factor;
  a.zeros += zeros_of(factor);
  a.likely_zeros += zeros_of(factor);
  return bounded(a);
}

class SpreadRules {
 public:
  SpreadRules(const Operation& operation, const Opcode& opcode, unsigned threads,
              const SpreadOf& spread_of)
      : opcode_(opcode), threads_(threads) {
    for (const Operand& operand : operation.operands) {
      if (operand.position == 0) {
        continue;
      }
      const bool is_number = operand.kind == Operand::Kind::integer;
      const Spread number = Spread::uniform(zeros_of(operand.number));
      sources_.push_back(is_number ? number : sum(spread_of(operand), number));
      numbers_.push_back(is_number ? std::optional{operand.number} : std::nullopt);
    }
  }

  [[nodiscard]] bool has_uniform_sources() const {
    return std::ranges::all_of(sources_, &Spread::is_uniform);
  }

  /// For an instruction with one destination, on integers of 32 or 64 bits.
  [[nodiscard]] Spread followed() const {
    const std::size_t count = sources_.size();
    const std::int64_t by = count > 1 ? numbers_[1].value_or(-1) : -1;
    const bool is_product = opcode_.mode == "lo" || opcode_.mode == "wide";
    switch (count == operands_of_action() ? opcode_.action : Action::other) {
      case Action::move:
        return sources_[0];
      case Action::convert:
        return opcode_.type.bits > opcode_.source_type.bits ? widened(sources_[0]) : sources_[0];
      case Action::add:
        return sum(sources_[0], sources_[1]);
      case Action::subtract:
        return sum(sources_[0], sources_[1], -1);
      case Action::multiply:
        return is_product ? product() : Spread::varying();
      case Action::multiply_add:
        return is_product ? sum(product(), sources_[2]) : Spread::varying();
      case Action::shift_left:
        return by >= 0 && by < 31 ? scaled(sources_[0], std::int64_t{1} << by) : Spread::varying();
      case Action::shift_right:
        return uniform_if(by >= 0 && agrees_above(sources_[0], std::min<std::int64_t>(by, 31)));
      case Action::bit_and:
        return uniform_if(numbers_[1] && agrees_above(sources_[0], zeros_of(by)));
      case Action::compare:
        return uniform_if(compares_alike());
      default:
        return Spread::varying();
    }
  }

 private:
  static Spread uniform_if(bool holds) { return holds ? Spread::uniform() : Spread::varying(); }

  [[nodiscard]] std::size_t operands_of_action() const {
    const Action action = opcode_.action;
    return action == Action::multiply_add ? 3 : (action <= Action::convert ? 1 : 2);
  }

  /// Whether the threads' values differ only in this many low bits.
  [[nodiscard]] bool agrees_above(const Spread& spread, std::uint64_t bits) const {
    return !spread.is_varying && !spread.may_wrap && spread.stride >= 0 &&
           std::bit_width(static_cast<std::uint64_t>(spread.stride) * (threads_ - 1)) <=
               std::min<std::uint64_t>(bits, spread.zeros);
  }

  /// A round limit does not fall between values that start at a round number.
  [[nodiscard]] bool compares_alike() const {
    const std::string_view test = opcode_.mode;
    if (test == "lt" || test == "ge" || test == "lo" || test == "hs") {
      return sources_[1].is_uniform() && agrees_above(sources_[0], sources_[1].zeros);
    }
    return test != "eq" && test != "ne" && numbers_[1] &&
           agrees_above(sources_[0], zeros_of(~*numbers_[1]));
  }

  [[nodiscard]] Spread widened(Spread narrow) const {
    if (narrow.may_wrap) {
      return Spread::varying();
    }
    narrow.may_wrap = !narrow.is_varying && !agrees_above(narrow, 31);
    return narrow;
  }

  [[nodiscard]] Spread product() const {
    const Spread& a = sources_[0];
    const Spread& b = sources_[1];
    if (a.is_uniform() && b.is_uniform()) {
      return bounded({.zeros = a.zeros + b.zeros, .likely_zeros = a.likely_zeros + b.likely_zeros});
    }
    // A negative factor is a large one to a wide multiplication without a sign.
    return numbers_[1].value_or(0) > 0
               ? scaled(opcode_.mode == "wide" ? widened(a) : a, *numbers_[1])
               : Spread::varying();
  }

  const Opcode& opcode_;
  unsigned threads_;
  std::vector<Spread> sources_;
  std::vector<std::optional<std::int64_t>> numbers_;
};

}  // namespace

Spread Spread::joined(const Spread& other) const {
  return is_varying || other.is_varying || stride != other.stride
             ? varying()
             : Spread{false, stride, std::min(zeros, other.zeros),
                      std::min(likely_zeros, other.likely_zeros), may_wrap || other.may_wrap};
}

Spread spread_of_result(const Operation& operation, const Opcode& opcode, unsigned threads,
                        const SpreadOf& spread_of) {
  if (opcode.action > Action::load || opcode.needs_warp || opcode.reads_carry) {
    return Spread::varying();
  }
  const SpreadRules rules{operation, opcode, threads, spread_of};
  const auto is_word = [](Type type) { return type.is_integer() && type.bits >= 32; };
  const bool is_plain = std::ranges::none_of(operation.operands, [](const Operand& each) {
    return each.is_in_vector || each.follows_bar;
  });
  const Spread followed = is_plain && is_word(opcode.type) && is_word(opcode.source_type)
                              ? rules.followed()
                              : Spread::varying();
  if (!followed.is_varying || !rules.has_uniform_sources()) {
    return followed;
  }
  return {.likely_zeros = opcode.space == Space::parameter ? all_zeros : 0};
}

}  // namespace gridtune::ptx
