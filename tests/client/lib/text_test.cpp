#include "client/model/text.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/model/parse.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/protocol/model_json.hpp"

namespace gridtune {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(ParseSize, ReadsEverySpelling) {
  for (const char* million : {"1000000", "1e6", "1E+06", "10^6", "1M", "1000k", " 0.1e7\r"}) {
    EXPECT_EQ(parse_size(million), (TypedSize{1'000'000, 1})) << million;
  }
  EXPECT_EQ(parse_size("4Mi").size, Size(4 << 20));
  EXPECT_EQ(parse_size("1.5Ki").size, Size(1536));
  EXPECT_EQ(parse_size("9007199254740993").size, Size(9'007'199'254'740'993));
  EXPECT_EQ(parse_size("1920x1080"), (TypedSize{{1920, 1080}, 2}));
  EXPECT_EQ(parse_size("2^10 X 1 x 3"), (TypedSize{{1024, 1, 3}, 3}));
}

TEST(ParseSize, NamesWhatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {{"abc", "\"abc\" is not a size"},
                                                       {"", "not a size"},
                                                       {"1.5", "not a size"},
                                                       {"10x", "not a size"},
                                                       {"1e-3", "not a size"},
                                                       {"2^", "not a size"},
                                                       {"-4", "negative"},
                                                       {"2^63", "2^63-1"},
                                                       {"1e30", "2^63-1"},
                                                       {"99999999999999999999", "2^63-1"},
                                                       {"1x2x3x4", "three axes"},
                                                       {"\x1b[2J", "\\x1b[2J"}};
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { parse_size(entry.first); },
                ThrowsMessage<UsageError>(HasSubstr(entry.second)));
  }
}

TEST(ParseDuration, ReadsUnitsAndSums) {
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("1.5h"), 90min);
  EXPECT_EQ(parse_duration("1d 12h"), 36h);
  EXPECT_EQ(parse_duration(duration_text(93'784'005ms)), 93'784'005ms);
  for (const char* bad : {"", "30", "s", "0s", "-1s", "1y", "99999999999999999999d"}) {
    EXPECT_THROW(parse_duration(bad), UsageError) << bad;
  }
}

TEST(Text, SizesReadBack) {
  for (const Size size : {Size{1}, Size{1000}, Size{1 << 20}, Size{1920, 1080}, Size{4, 1, 2}}) {
    EXPECT_EQ(parse_size(to_text(size)).size, size);
  }
}

TEST(Text, TimesHaveThreeDigits) {
  EXPECT_EQ(time_text(850), "850 ns");
  EXPECT_EQ(time_text(1324), "1.32 us");
  EXPECT_EQ(time_text(999'800), "1.00 ms");
  EXPECT_EQ(time_text(12e6), "12.0 ms");
}

TEST(Text, PrintableKeepsLanguagesAndEscapesControls) {
  EXPECT_EQ(printable("größe 核"), "größe 核");
  EXPECT_EQ(printable("a\nb\x1b\xff\xc2\x9b"), "a\\x0ab\\x1b\\xff\\xc2\\x9b");
}

TEST(ContractJson, KeepsEveryPromise) {
  const Contract original = complete(contract("k")
                                         .work(per_warp(2).grid_stride().at_most(99), unmapped())
                                         .blocks({64, 128})
                                         .index(Index::uint32)
                                         .shared_bytes(4 * block_warps * (size_y + 1))
                                         .max_blocks(77)
                                         .bit_exact()
                                         .default_block(64)
                                         .default_grid_per_sm(0.5));
  const auto copy = Json::parse(dump(original)).get<Contract>();
  EXPECT_EQ(contract_hash(copy), contract_hash(original));
  EXPECT_NE(contract_hash(copy), contract_hash(original.max_blocks(78)));
}

TEST(SizeJson, RefusesWhatIsNotThreeWholeNumbers) {
  EXPECT_EQ(Json::parse("[5, 2, 1]").get<Size>(), Size(5, 2));
  for (const char* bad : {"[5]", "[-1, 1, 1]", "[1.5, 1, 1]", "7"}) {
    EXPECT_THROW(Json::parse(bad).get<Size>(), Error) << bad;
  }
}

}  // namespace
}  // namespace gridtune
