#include "tests/client/ptx/rewrite/emulator_arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "client/model/error.hpp"

namespace gridtune::test::emulator {
namespace {

using Kind = ptx::Type::Kind;
__extension__ using Wide = __int128;

constexpr std::uint64_t low_word = UINT32_MAX;

Wide number(std::uint64_t value, ptx::Type type) {
  const std::uint64_t bits = extended(value, type);
  return type.kind == Kind::signed_integer ? Wide{static_cast<std::int64_t>(bits)} : Wide{bits};
}

std::uint64_t compute_real(const Step& step, const Sources& sources) {
  const auto real = [](std::uint64_t bits) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  };
  const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
  if (step.type.bits == 32 && step.source_type.kind != Kind::real) {
    switch (step.operation) {
      case Operation::add:
        return bits(real(sources.a) + real(sources.b));
      case Operation::mul:
        return bits(real(sources.a) * real(sources.b));
      case Operation::fma:
        return bits(std::fma(real(sources.a), real(sources.b), real(sources.c)));
      case Operation::cvt:
        return bits(static_cast<float>(number(sources.a, step.source_type)));
      default:
        break;
    }
  }
  throw Error("the emulator lacks this instruction");
}

std::uint64_t compute_saturated(const Step& step, const Sources& sources) {
  const Wide exact = step.operation == Operation::cvt
                         ? number(sources.a, step.source_type)
                         : number(sources.a, step.type) + number(sources.b, step.type);
  const Wide values = Wide{1} << step.type.bits;
  const Wide least = step.type.is_signed() ? -values / 2 : 0;
  return static_cast<std::uint64_t>(std::clamp(exact, least, least + values - 1));
}

std::uint64_t product(const Step& step, const Sources& sources) {
  if (step.mode == Mode::lo) {
    return sources.a * sources.b;
  }
  __extension__ using Unsigned = unsigned __int128;
  const Unsigned whole = static_cast<Unsigned>(number(sources.a, step.type)) *
                         static_cast<Unsigned>(number(sources.b, step.type));
  return static_cast<std::uint64_t>(step.mode == Mode::hi ? whole >> step.type.bits : whole);
}

std::uint64_t permuted(const Sources& sources) {
  const std::uint64_t bytes = (sources.b << 32U) | (sources.a & low_word);
  std::uint64_t result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    const std::uint64_t selector = sources.c >> (4 * i);
    const std::uint64_t byte = (bytes >> (8 * (selector & 7U))) & 255U;
    result |= ((selector & 8U) != 0 ? (byte >> 7U) * 255 : byte) << (8 * i);
  }
  return result;
}

std::uint64_t compute_bits(const Step& step, const Sources& sources) {
  const unsigned width = step.type.bits;
  const std::uint64_t a = extended(sources.a, {Kind::bits, step.type.bits});
  const auto field_length = [&](std::uint64_t start, std::uint64_t length) {
    return static_cast<std::uint16_t>(std::min(length & 255U, width - (start % width)));
  };
  switch (step.operation) {
    case Operation::popc:
      return std::popcount(a);
    case Operation::clz:
      return width - std::bit_width(a);
    case Operation::bfind:
      if (a == 0) {
        return low_word;
      }
      return step.mode == Mode::shiftamt ? width - std::bit_width(a) : std::bit_width(a) - 1;
    case Operation::brev: {
      std::uint64_t reversed = 0;
      for (unsigned i = 0; i < width; ++i) {
        reversed = (reversed << 1U) | ((a >> i) & 1U);
      }
      return reversed;
    }
    case Operation::bfe:
      return extended(a >> sources.b, {step.type.kind, field_length(sources.b, sources.c)});
    case Operation::bfi: {
      const std::uint64_t field =
          extended(UINT64_MAX, {Kind::bits, field_length(sources.c, sources.d)}) << sources.c;
      return (sources.b & ~field) | ((a << sources.c) & field);
    }
    case Operation::shf: {
      const std::uint64_t both = (sources.b << 32U) | a;
      return step.mode == Mode::left ? both << (sources.c & 31U) >> 32U : both >> (sources.c & 31U);
    }
    case Operation::prmt:
      return permuted(sources);
    default:
      throw Error("the emulator lacks this instruction");
  }
}

}  // namespace

std::uint64_t extended(std::uint64_t value, ptx::Type type) {
  const unsigned spare = 64 - type.bits;
  return type.kind == Kind::signed_integer ? static_cast<std::int64_t>(value << spare) >> spare
                                           : value << spare >> spare;
}

std::uint64_t compute(const Step& step, const Sources& sources, std::uint64_t& carry) {
  const std::uint64_t a = sources.a;
  const std::uint64_t b = sources.b;
  const ptx::Type type = step.type;
  if (step.operation == Operation::mov) {
    return a;
  }
  if (step.operation == Operation::selp) {
    return sources.c != 0 ? a : b;
  }
  if (type.kind == Kind::real || step.source_type.kind == Kind::real) {
    return compute_real(step, sources);
  }
  if (step.saturates) {
    return compute_saturated(step, sources);
  }
  switch (step.operation) {
    case Operation::add:
    case Operation::addc: {
      const std::uint64_t carried = step.operation == Operation::addc ? carry & 1U : 0;
      if (step.sets_carry) {
        const ptx::Type bits{Kind::bits, type.bits};
        carry = (number(a, bits) + number(b, bits) + carried) >> type.bits != 0 ? 1 : 0;
      }
      return a + b + carried;
    }
    case Operation::sub:
      return a - b;
    case Operation::mul:
    case Operation::mad:
      return product(step, sources) + sources.c;
    case Operation::div:  // Dividing by zero is no fault on a GPU.
      return extended(b, type) == 0 ? UINT64_MAX : number(a, type) / number(b, type);
    case Operation::rem:
      return extended(b, type) == 0 ? UINT64_MAX : number(a, type) % number(b, type);
    case Operation::neg:
      return 0 - a;
    case Operation::abs:
      return number(a, type) < 0 ? 0 - a : a;
    case Operation::min:
      return number(a, type) < number(b, type) ? a : b;
    case Operation::max:
      return number(a, type) > number(b, type) ? a : b;
    case Operation::bit_and:
      return a & b;
    case Operation::bit_or:
      return a | b;
    case Operation::bit_xor:
      return a ^ b;
    case Operation::bit_not:
      return ~a;
    case Operation::shl:
      return (b & low_word) < type.bits ? a << (b & low_word) : 0;
    case Operation::shr:
      return number(a, type) >> std::min<std::uint64_t>(b & low_word, type.bits);
    case Operation::cvt:
      return extended(extended(a, step.source_type), type);
    default:
      return compute_bits(step, sources);
  }
}

bool compare(Mode mode, ptx::Type type, std::uint64_t a, std::uint64_t b) {
  if (type.kind == Kind::real) {
    throw Error("the emulator compares only integers");
  }
  const Wide difference = number(a, type) - number(b, type);
  switch (mode) {
    case Mode::eq:
      return difference == 0;
    case Mode::ne:
      return difference != 0;
    case Mode::lt:
    case Mode::lo:
      return difference < 0;
    case Mode::le:
      return difference <= 0;
    case Mode::gt:
    case Mode::hi:
      return difference > 0;
    case Mode::ge:
      return difference >= 0;
    default:
      throw Error("the emulator lacks this comparison");
  }
}

std::uint64_t combine(Mode mode, ptx::Type type, std::uint64_t old, const Sources& sources) {
  if (type.kind == Kind::real) {
    throw Error("the emulator has only integer atomics");
  }
  const std::uint64_t a = sources.a;
  switch (mode) {
    case Mode::bit_and:
      return old & a;
    case Mode::bit_or:
      return old | a;
    case Mode::bit_xor:
      return old ^ a;
    case Mode::add:
      return old + a;
    case Mode::min:
      return compare(Mode::lt, type, old, a) ? old : a;
    case Mode::max:
      return compare(Mode::gt, type, old, a) ? old : a;
    case Mode::inc:
      return compare(Mode::ge, type, old, a) ? 0 : old + 1;
    case Mode::exch:
      return a;
    case Mode::cas:
      return compare(Mode::eq, type, old, a) ? sources.b : old;
    default:
      throw Error("the emulator lacks this operation");
  }
}

}  // namespace gridtune::test::emulator
