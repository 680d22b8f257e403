// The expressions of manifests and T1 files.
#include "client/formats/expression/expression.hpp"

#include "client/model/error.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace gridtune::fuzz {
namespace {

void run(std::string_view text) try {
  const std::vector<std::string> names{"n", "x"};
  const Value::List values{std::int64_t{7}, 0.5};
  const Expression expression{std::string{text}, names, "here"};
  std::uint64_t steps = 0;
  require(expression.evaluate(values, &steps) == expression.evaluate(values),
          "a value equals itself");
  require(steps <= 1'000'000, "the work is bounded");
  static_cast<void>(expression.polynomial(values, {{0, block_x}}));
} catch (const Error& error) {
  require(std::string_view{error.what()}.starts_with("here: "), "an error begins with its place");
}

}  // namespace
}  // namespace gridtune::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gridtune::fuzz::run(gridtune::fuzz::text_of(data, size));
  return 0;
}
