#include <fmt/format.h>

#include <bit>

#include "client/model/text.hpp"

namespace gridtune {
namespace {

std::string weave_text(const Rewrite& rewrite) {
  return rewrite.partners == Partners::neighbours
             ? fmt::format(
                   "each thread does the work of {} neighbours, with wide loads and stores "
                   "where their elements lie side by side",
                   rewrite.weave)
             : fmt::format(
                   "each thread does the work of {}, one from each of as many blocks along {}",
                   rewrite.weave, rewrite.partners == Partners::blocks_along_x ? 'x' : 'y');
}

std::string value_text(const FoldedArgument& argument) {
  if (argument.is_real && argument.length == sizeof(float)) {
    return fmt::to_string(std::bit_cast<float>(static_cast<std::uint32_t>(argument.value)));
  }
  const unsigned unused_bits = 64 - (8 * argument.length);
  return argument.is_real && argument.length == sizeof(double)
             ? fmt::to_string(std::bit_cast<double>(argument.value))
             : fmt::to_string(static_cast<std::int64_t>(argument.value << unused_bits) >>
                              unused_bits);
}

std::string folded_text(const FoldedArgument& argument) {
  return fmt::format("argument {}{} is the constant {}", argument.parameter + 1,
                     argument.offset != 0 ? fmt::format(", at byte {},", argument.offset) : "",
                     value_text(argument));
}

}  // namespace

std::string to_text(const Rewrite& rewrite) {
  std::vector<std::string> parts;
  if (rewrite.weave > 1) {
    parts.push_back(weave_text(rewrite));
  }
  if (rewrite.pack > 1) {
    parts.push_back(fmt::format("{} blocks share one", rewrite.pack));
  }
  if (rewrite.split > 1) {
    parts.push_back(fmt::format("each block is split into {}", rewrite.split));
  }
  if (rewrite.loop != 0) {
    parts.push_back(
        fmt::format("a grid-stride loop runs it on {}as many blocks as the GPU holds at once",
                    rewrite.loop > 1 ? fmt::format("{} times ", rewrite.loop) : ""));
  }
  if (rewrite.resident_blocks != 0) {
    parts.push_back(fmt::format("it has __launch_bounds__({}, {})", rewrite.real_block().volume(),
                                rewrite.resident_blocks));
  }
  if (rewrite.alternates) {
    parts.emplace_back("every other launch takes its blocks in reverse order, to reuse L2");
  }
  std::ranges::transform(rewrite.folded, std::back_inserter(parts), folded_text);
  parts.push_back(fmt::format("blockDim is the constant {}", to_text(rewrite.block)));
  return fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace gridtune
