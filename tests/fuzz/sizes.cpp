// Sizes and durations, as people type them.
#include <algorithm>
#include <optional>

#include "client/model/error.hpp"
#include "client/model/parse.hpp"
#include "client/model/text.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace gridtune::fuzz {
namespace {

template <class Parse>
auto parsed(Parse parse, std::string_view text) -> std::optional<decltype(parse(text))> {
  try {
    return parse(text);
  } catch (const UsageError& error) {
    const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
    require(std::ranges::none_of(std::string_view{error.what()}, is_control),
            "an error is one line of plain text");
    return std::nullopt;
  }
}

void run(std::string_view text) {
  if (const auto typed = parsed(parse_size, text)) {
    const Size& size = typed->size;
    require(typed->dimensions >= 1 && typed->dimensions <= 3, "a size has one to three axes");
    require(std::max({size.x, size.y, size.z}) <= max_extent, "no axis is above the limit");
    require(parse_size(to_text(size)).size == size, "a printed size can be typed again");
  }
  if (const auto duration = parsed(parse_duration, text)) {
    require(duration->count() > 0, "a duration is positive");
    require(parse_duration(duration_text(*duration)) == *duration,
            "a printed duration can be typed again");
  }
}

}  // namespace
}  // namespace gridtune::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gridtune::fuzz::run(gridtune::fuzz::text_of(data, size));
  return 0;
}
