#include "client/formats/capture/segments.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <random>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

constexpr std::size_t most_cuts = 48;
constexpr std::size_t least_samples = 16;
constexpr std::size_t most_samples = 4096;
/// Scrambled values repeat after a prime number of 64-bit words, which no row's length shares.
constexpr std::size_t most_drawn_bytes = std::size_t{8} * 524'287;
constexpr double greatest_usual = 1e15;
constexpr double widest_spread = 100;
/// Below this, a 32-bit word is taken for a count or an index. As a float it would be under 1e-28.
constexpr std::uint32_t least_large_word = 1U << 28U;

/// Real data has moderate exponents, where random bits have any and integers none. Zeros are
/// ignored, and one other value in 21 is allowed.
template <class Real>
bool looks_real(std::string_view bytes, std::uint64_t address) {
  if (bytes.size() % sizeof(Real) != 0 || address % sizeof(Real) != 0) {
    return false;
  }
  const std::size_t count = bytes.size() / sizeof(Real);
  std::size_t usual = 0;
  std::size_t odd = 0;
  for (std::size_t i = 0; i < count && usual + odd < most_samples; ++i) {
    if (const Real size = std::abs(word_at<Real>(bytes, i)); size != 0) {
      ++(size > 1e-15 && size < greatest_usual ? usual : odd);
    }
  }
  return usual > 20 * odd;
}

gridtune_type integer_type(std::uint64_t bytes, std::uint64_t address) {
  return bytes % 4 == 0 && address % 4 == 0 ? GRIDTUNE_U32 : GRIDTUNE_U8;
}

/// Doubles with short fractions look like floats between zeros, which only loosens the tolerance.
gridtune_type guess_type(std::string_view bytes, std::uint64_t address) {
  if (looks_real<float>(bytes, address)) {
    return GRIDTUNE_F32;
  }
  if (looks_real<double>(bytes, address)) {
    return GRIDTUNE_F64;
  }
  return integer_type(bytes.size(), address);
}

/// Memory whose values differ widely in size may hold structs, and not an array of this type.
template <class Real>
bool is_of_one_scale(std::string_view bytes) {
  const std::size_t count = bytes.size() / sizeof(Real);
  double squares = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double value = word_at<Real>(bytes, i);
    squares += std::isfinite(value) ? value * value : 0;
  }
  const double least_usual = std::sqrt(squares / static_cast<double>(count)) / widest_spread;
  std::ptrdiff_t majority = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (const double size = std::abs(word_at<Real>(bytes, i)); size != 0) {
      majority += size < least_usual ? -1 : 1;
    }
  }
  return majority >= 0;
}

/// Detects pairs of 16-bit floats: read as one float, a tolerance would ignore the low one. Its
/// exponent is near the high one's, which happens by chance in one float of 14.
bool looks_like_16_bit_pairs(std::string_view bytes) {
  std::size_t pairs = 0;
  std::size_t alike = 0;
  for (std::size_t i = 0; i + 1 < bytes.size() / 2 && pairs < most_samples; i += 2) {
    const auto low = word_at<std::uint16_t>(bytes, i);
    const auto high = word_at<std::uint16_t>(bytes, i + 1);
    if (low != 0 && high != 0) {
      ++pairs;
      alike += std::abs((low % 0x8000 / 0x100) - (high % 0x8000 / 0x100)) <= 4 ? 1 : 0;
    }
  }
  return pairs >= least_samples && 3 * alike > pairs;
}

/// The type is only a guess, and integers among the floats would pass for zeros or NaNs whatever
/// they were.
template <class Real>
bool may_have_a_tolerance(const Segment& segment) {
  for (std::size_t i = 0; i < segment.after.size() / sizeof(Real); ++i) {
    const Real value = word_at<Real>(segment.after, i);
    if (std::abs(value) > greatest_usual ||
        (value != 0 && !std::isnormal(value) &&
         segment.before.substr(i * sizeof value, sizeof value) !=
             segment.after.substr(i * sizeof value, sizeof value))) {
      return false;
    }
  }
  return is_of_one_scale<Real>(segment.after) &&
         (sizeof(Real) != sizeof(float) || !looks_like_16_bit_pairs(segment.after));
}

gridtune_type type_to_compare(const Segment& segment) {
  const bool exact = (segment.type == GRIDTUNE_F32 && !may_have_a_tolerance<float>(segment)) ||
                     (segment.type == GRIDTUNE_F64 && !may_have_a_tolerance<double>(segment));
  return exact ? GRIDTUNE_U32 : segment.type;
}

/// The addresses that the arguments point to, each with the argument that points there.
std::map<std::uint64_t, std::size_t> targets_in(const Capture& capture, const AddressRange& range) {
  std::map<std::uint64_t, std::size_t> targets;
  for (std::size_t i = 0; i < capture.arguments.size(); ++i) {
    for_each_word(capture.arguments[i], [&](std::uint64_t word) {
      if (range.contains(word)) {
        targets.emplace(std::max(word / 8 * 8, range.begin), i + 1);
      }
    });
  }
  return targets;
}

template <class Word, class Draw>
void draw_all(std::string& bytes, Draw draw) {
  const std::size_t drawn = std::min(bytes.size(), most_drawn_bytes);
  for (std::size_t at = 0; at + sizeof(Word) <= drawn; at += sizeof(Word)) {
    const auto word = static_cast<Word>(draw(at / sizeof(Word)));
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  for (std::size_t at = drawn; at < bytes.size(); at += drawn) {
    std::memcpy(&bytes[at], bytes.data(), std::min(drawn, bytes.size() - at));
  }
}

}  // namespace

std::uint64_t Segment::elements() const {
  return bytes / (compared == GRIDTUNE_F64 ? 8 : (compared == GRIDTUNE_U8 ? 1 : 4));
}

std::vector<Segment> segments_of(const Capture& capture) {
  std::vector<Segment> segments;
  std::size_t cuts = 0;
  for (const CapturedMemory& memory : capture.memory) {
    if (memory.is_constant) {
      continue;
    }
    auto starts = memory.variable.empty() ? targets_in(capture, memory.range())
                                          : std::map<std::uint64_t, std::size_t>{};
    starts.emplace(memory.address, 0);
    if (cuts += starts.size() - 1; cuts > most_cuts) {
      starts.erase(std::next(starts.begin()), starts.end());
    }
    for (auto start = starts.begin(); start != starts.end(); ++start) {
      const auto& [address, argument] = *start;
      const auto next = std::next(start);
      const std::uint64_t bytes =
          (next != starts.end() ? next->first : memory.range().end) - address;
      const std::uint64_t offset = memory.before.empty() ? 0 : address - memory.address;
      const gridtune_type type = integer_type(bytes, address);
      const std::string name = argument != 0
                                   ? fmt::format("argument {} at {:#x}", argument, address)
                                   : fmt::format("memory at {:#x}", address);
      segments.push_back({memory.variable.empty() ? name : memory.variable, address,
                          memory.variable, bytes, memory.before.substr(offset, bytes),
                          memory.after.substr(offset, bytes), type, type});
    }
  }
  return segments;
}

Segment with_guessed_type(Segment segment) {
  segment.type = guess_type(segment.after, segment.address);
  segment.compared = type_to_compare(segment);
  return segment;
}

std::string scrambled(const Capture& capture, const Segment& segment) {
  std::mt19937_64 random{segment.address};
  // New values have either sign and many magnitudes, so that clamps and thresholds take effect.
  const auto real = [&random](std::size_t /*index*/) {
    const std::uint64_t bits = random();
    return std::ldexp((static_cast<double>(bits >> 11U) * 0x1p-52) - 1,
                      static_cast<int>(bits % 12));
  };
  std::array<std::uint32_t, 2> greatest{};  // apart, for the halves of 64-bit integers
  for (std::size_t i = 0; i < segment.before.size() / 4; ++i) {
    greatest[i % 2] = std::max(greatest[i % 2], word_at<std::uint32_t>(segment.before, i));
  }
  const std::uint32_t most = std::ranges::max(greatest);
  const gridtune_type type = guess_type(segment.after, segment.address);
  std::string bytes{segment.before};
  if (type == GRIDTUNE_F64) {
    draw_all<double>(bytes, real);
  } else if (type == GRIDTUNE_F32 || (type == GRIDTUNE_U32 && most == 0)) {
    draw_all<float>(bytes, real);
  } else if (type == GRIDTUNE_U32 && most < least_large_word) {
    draw_all<std::uint32_t>(bytes, [&](std::size_t i) { return random() % (greatest[i % 2] + 1); });
  } else {
    draw_all<std::uint8_t>(bytes, [&](std::size_t /*index*/) { return random(); });
  }
  const std::vector<AddressRange> pages = capture.pages();
  for (std::size_t i = 0; i < bytes.size() / 8; ++i) {
    const auto word = word_at<std::uint64_t>(segment.before, i);
    if (std::ranges::any_of(pages,
                            [word](const AddressRange& each) { return each.contains(word); })) {
      std::memcpy(&bytes[8 * i], &word, sizeof word);
    }
  }
  return bytes;
}

}  // namespace gridtune
