#include "client/model/text.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <memory>
#include <utility>

namespace gridtune {
namespace {

/// The length of the printable character that `text` starts with; 0 if it starts with none.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) {
    return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  }
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) {
    return 0;
  }
  char32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if ((byte & 0xc0U) != 0x80) {
      return 0;
    }
    code = (code << 6U) | (byte & 0x3fU);
  }
  // The least code of each length rules out overlong forms, and for two bytes the C1 controls.
  constexpr std::array<char32_t, 5> least{0, 0, 0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code >= least.at(length) && code <= 0x10ffff && !surrogate && !reorders ? length : 0;
}

std::string sides(std::uint64_t x, std::uint64_t y, std::uint64_t z) {
  if (z != 1) {
    return fmt::format("{}x{}x{}", x, y, z);
  }
  return y != 1 ? fmt::format("{}x{}", x, y) : std::to_string(x);
}

std::string grid_rule(const Policy& policy) {
  if (policy.strategy == Strategy::exact) {
    return "exact";
  }
  const bool fixed = policy.strategy == Strategy::fixed_grid;
  if (policy.blocks_per_sm > 0) {
    return fmt::format("{}{:g} {}/SM", fixed ? "always " : "", policy.blocks_per_sm,
                       policy.blocks_per_sm == 1 ? "block" : "blocks");
  }
  const auto side = [&policy](unsigned axis) { return std::max(policy.grid[axis], 1U); };
  return fmt::format("{} {} blocks", fixed ? "always" : "at most",
                     sides(side(0), side(1), side(2)));
}

}  // namespace

std::string to_text(const Size& size) {
  if (size.y == 1 && size.z == 1 && size.x >= 1024 && std::has_single_bit(size.x)) {
    return fmt::format("2^{}", std::countr_zero(size.x));
  }
  return sides(size.x, size.y, size.z);
}

std::string to_text(Dim3 dim) { return sides(dim.x, dim.y, dim.z); }

std::string to_text(const Policy& policy) {
  return fmt::format("{} threads, {}", to_text(policy.block), grid_rule(policy));
}

std::string to_text(const Launch& launch) {
  return fmt::format("<<<{}, {}{}>>>", to_text(launch.grid), to_text(launch.block),
                     launch.shared_bytes != 0 ? fmt::format(", {}", launch.shared_bytes) : "");
}

std::string to_text(const SizeRange& range) {
  return range.min == range.max ? to_text(range.min)
                                : fmt::format("{} to {}", to_text(range.min), to_text(range.max));
}

std::string to_text(const ParameterValue& value) {
  std::string text = std::visit([](const auto& plain) { return fmt::format("{}", plain); }, value);
  const bool looks_whole =
      std::holds_alternative<double>(value) && text.find_first_of(".en") == std::string::npos;
  return looks_whole ? text + ".0" : text;
}

std::string to_text(const Parameters& parameters) {
  std::string text;
  for (const auto& [name, value] : parameters) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, to_text(value));
  }
  return text;
}

std::string choice_text(const Result& winner) {
  if (winner.parameters.empty()) {
    return to_text(winner.policy);
  }
  const bool has_choice = winner.variant && leaves_geometry_open(winner.variant->contract);
  return to_text(winner.parameters) + (has_choice ? ", " + to_text(winner.policy) : "");
}

std::string time_text(double nanoseconds) {
  constexpr std::array units{"ns", "us", "ms", "s"};
  std::size_t unit = 0;
  double value = nanoseconds;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) {
    value /= 1000;
  }
  int decimals = 0;
  if (unit > 0 && value < 99.95) {
    decimals = value < 9.995 ? 2 : 1;
  }
  return fmt::format("{:.{}f} {}", value, decimals, units.at(unit));
}

std::string hash_text(std::uint64_t hash) { return fmt::format("{:016x}", hash); }

std::string duration_text(std::chrono::milliseconds duration) {
  constexpr std::array<std::pair<std::int64_t, const char*>, 5> units{
      {{86'400'000, "d"}, {3'600'000, "h"}, {60'000, "m"}, {1'000, "s"}, {1, "ms"}}};
  std::string text;
  std::int64_t rest = duration.count();
  for (const auto& [length, name] : units) {
    if (rest >= length) {
      text += fmt::format("{}{}", rest / length, name);
      rest %= length;
    }
  }
  return text.empty() ? "0s" : text;
}

const char* strategy_word(Strategy strategy) {
  return strategy == Strategy::exact ? "exact" : "grid-stride";
}

std::string recording_name(const std::string& path) {
  std::string name = path.substr(path.rfind('/') + 1);
  for (const std::string_view ending : {".gz", ".json"}) {
    if (name.ends_with(ending) && name.size() > ending.size()) {
      name.resize(name.size() - ending.size());
    }
  }
  return name;
}

std::string demangled(std::string_view symbol) {
  const std::string mangled{symbol};
  const std::unique_ptr<char, void (*)(void*)> text{
      mangled.starts_with("_Z") ? abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr)
                                : nullptr,
      &std::free};
  return text ? text.get() : mangled;
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    if (length == 0) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else {
      safe += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

}  // namespace gridtune
