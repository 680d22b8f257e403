#include "client/model/text.hpp"
#include "tests/client/formats/packed.hpp"

namespace gridtune {
namespace {

using testing::HasSubstr;

std::string shown(const Value& value) {
  if (!value.is_list()) {
    return to_text(value.parameter());
  }
  std::string text;
  for (const Value& item : value.list()) {
    text += (text.empty() ? "" : " ") + shown(item);
  }
  return "[" + text + "]";
}

std::string result_of(const std::string& text) {
  const std::vector<std::string> names{"n"};
  return shown(Expression{text, names, "here"}.evaluate(Value::List{std::int64_t{7}}));
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) {
    all += text;
  }
  return all;
}

TEST(Expression, GivesWhatPythonGives) {
  for (const auto& [text, wanted] : std::initializer_list<std::pair<const char*, const char*>>{
           {"1 + 2 * n", "15"},
           {"-2**2", "-4"},
           {"2**3**2", "512"},
           {"2**-1", "0.5"},
           {"n / 2", "3.5"},
           {"-n // 2", "-4"},
           {"-n % 3", "2"},
           {"n % -3", "-2"},
           {"(n / 2) % 2", "1.5"},
           {"-7.5 // 2", "-4.0"},
           {"8 / 2 == 4", "true"},
           {"1 < n <= 7 != 8", "true"},
           {"3 > 2 > 2", "false"},
           {"not n == 7 or 5", "5"},
           {"0 and 1 // 0", "0"},
           {"1 if n in (1, 7) else 2", "1"},
           {"n not in [7]", "false"},
           {"1 << 4 | 3 & 5", "17"},
           {"[1, 2] + list(range(32, 96+1, 32))", "[1 2 32 64 96]"},
           {"[2**i for i in range(0, 4) if i != 1]", "[1 4 8]"},
           {"[n for n in range(n, 5, -1)]", "[7 6]"},
           {"max([3, 9, 4]) + min(n, 2)", "11"},
           {"sum(i * i for i in range(4))", "14"},
           {"[4, 5][-1]", "5"},
           {"'half' == \"half\"", "true"},
           {"ceil_div(n, 2) + math.ceil(0.2) + int(-1.7)", "4"},
           {"1e3", "1000.0"},
           {"0x10", "16"},
           {"True + 1", "2"},
           {"round(2.5)", "2"},
           {"(3,)", "[3]"}}) {
    EXPECT_EQ(result_of(text), wanted) << text;
  }
}

TEST(Expression, RefusesWhatItCannotDoWithThePlaceAndTheCause) {
  for (const auto& [text, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {"2^20", "**"},
           {"m + 1", "\"m\" is unknown"},
           {"1 +", "ends too early"},
           {"n % 0", "divides by zero"},
           {"__import__('os').system('true')", "__import__() is not supported"},
           {"n.real", "is unknown"},
           {"2**63", "64 bits"},
           {"1 << 99999999999", "64 bits"},
           {"'a' < 1", "order"},
           {"[1][1]", "no item"},
           {"range(10**18)", "65536 items"},
           {"[[[1]]]", "two levels"},
           {"[sum(range(9999)) for i in range(9999)]", "steps"},
           {repeated("(", 200) + "1", "deeper"},
           {repeated("-", 200) + "1", "deeper"},
           {"1" + repeated("+1", 200), "deeper"},
           {repeated(" ", 9000), "longer"}}) {
    EXPECT_THAT(error_of([&text] { result_of(text); }),
                testing::AllOf(testing::StartsWith("here: "), HasSubstr(cause)))
        << text;
  }
}

}  // namespace
}  // namespace gridtune
