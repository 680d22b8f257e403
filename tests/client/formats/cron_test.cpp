#include "client/formats/cron/cron.hpp"

#include <gmock/gmock.h>

#include <array>
#include <cstdlib>
#include <ctime>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Spelt out, so that no zone files are needed.
constexpr const char* new_york = "EST5EDT,M3.2.0,M11.1.0";
constexpr const char* lord_howe = "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0";

/// The next runs after `start`, which is in UTC, as the zone's clocks show them.
std::vector<std::string> runs(const char* expression, const char* start, int count,
                              const char* zone = "UTC0") {
  ::setenv("TZ", zone, 1);
  std::tm parts{};
  ::strptime(start, "%F %R", &parts);
  std::chrono::sys_seconds time{std::chrono::seconds{::timegm(&parts)}};
  std::vector<std::string> shown;
  for (const Cron cron{expression}; count > 0; --count) {
    time = cron.next_after(time);
    const std::time_t seconds = time.time_since_epoch().count();
    std::array<char, 40> text{};
    std::strftime(text.data(), text.size(), "%a %F %R %Z", ::localtime_r(&seconds, &parts));
    shown.emplace_back(text.data());
  }
  ::unsetenv("TZ");
  return shown;
}

TEST(Cron, TakesListsRangesStepsAndNamesInAnyCase) {
  EXPECT_THAT(runs(" 10-50/20,7  9\t* JAN Fri-SUN\r\n", "2027-01-03 09:10", 3),
              ElementsAre("Sun 2027-01-03 09:30 UTC", "Sun 2027-01-03 09:50 UTC",
                          "Fri 2027-01-08 09:07 UTC"));
  EXPECT_THAT(runs("45/10 */12 * * 7", "2027-01-03 00:50", 2),
              ElementsAre("Sun 2027-01-03 00:55 UTC", "Sun 2027-01-03 12:45 UTC"));
  EXPECT_THAT(runs("@monthly", "2027-12-01 00:00", 1), ElementsAre("Sat 2028-01-01 00:00 UTC"));
}

TEST(Cron, AStepLongerThanItsRangeLeavesTheFirstValue) {
  for (const char* daily : {"0 */24 * * *", "*/60 0-23/48 * * *", "*/1440 0 * * *"}) {
    EXPECT_THAT(runs(daily, "2027-01-03 09:10", 2),
                ElementsAre("Mon 2027-01-04 00:00 UTC", "Tue 2027-01-05 00:00 UTC"));
  }
  EXPECT_THAT(runs("0 0 */90 */24 *", "2027-01-03 09:10", 1),
              ElementsAre("Sat 2028-01-01 00:00 UTC"));
  EXPECT_THAT(runs("0 0 * * */14", "2027-01-03 09:10", 1), ElementsAre("Sun 2027-01-10 00:00 UTC"));
}

TEST(Cron, ATildeChoosesOneValueOfItsRangeAndKeepsIt) {
  const std::string first = runs("10~19 3~3 * * *", "2027-01-03 00:00", 1).at(0);
  EXPECT_THAT(first, testing::StartsWith("Sun 2027-01-03 03:1"));
  EXPECT_THAT(runs("10~19 3~3 * * *", "2027-01-03 00:00", 2),
              ElementsAre(first, "Mon 2027-01-04" + first.substr(14)));
  EXPECT_THAT(runs("0 0 28~ feb *", "2027-01-03 00:00", 1),
              ElementsAre("Sun 2027-02-28 00:00 UTC"));
}

TEST(Cron, RunsOnEitherDayWhenBothFieldsNameSome) {
  EXPECT_THAT(runs("0 0 13 * fri", "2027-01-07 00:00", 2),
              ElementsAre("Fri 2027-01-08 00:00 UTC", "Wed 2027-01-13 00:00 UTC"));
  EXPECT_THAT(runs("0 0 */2 * fri", "2027-01-02 00:00", 1),
              ElementsAre("Fri 2027-01-15 00:00 UTC"));
}

TEST(Cron, WaitsForALeapDay) {
  EXPECT_THAT(runs("0 0 29 feb *", "2096-03-01 00:00", 1), ElementsAre("Fri 2104-02-29 00:00 UTC"));
}

TEST(Cron, ARunThatTheClocksSkipComesOnceJustAfterTheyChange) {
  EXPECT_THAT(runs("15,45 2 * * *", "2027-03-14 00:00", 2, new_york),
              ElementsAre("Sun 2027-03-14 03:00 EDT", "Mon 2027-03-15 02:15 EDT"));
  EXPECT_THAT(runs("10 2 * * *", "2027-10-02 00:00", 1, lord_howe),
              ElementsAre("Sun 2027-10-03 02:30 +11"));
}

TEST(Cron, ARepeatedHourRepeatsOnlyWhatRunsEveryHour) {
  EXPECT_THAT(runs("30 1 * * *", "2027-11-07 00:00", 2, new_york),
              ElementsAre("Sun 2027-11-07 01:30 EDT", "Mon 2027-11-08 01:30 EST"));
  EXPECT_THAT(runs("30 1 * * *", "2027-11-07 06:10", 1, new_york),
              ElementsAre("Mon 2027-11-08 01:30 EST"));
  EXPECT_THAT(runs("30 * * * *", "2027-11-07 05:00", 3, new_york),
              ElementsAre("Sun 2027-11-07 01:30 EDT", "Sun 2027-11-07 01:30 EST",
                          "Sun 2027-11-07 02:30 EST"));
}

TEST(Cron, NamesWhatIsWrong) {
  for (const auto& [expression, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "five fields"},
           {"* * * * * *", "five fields"},
           {"@reboot", "@daily"},
           {"60 * * * *", "the minute must be 0 to 59, not \"60\""},
           {"* * 0 * *", "day of the month must be 1 to 31"},
           {"* * * june *", "such as jan"},
           {"* 1,,2 * * *", "not \"\""},
           {"*/0 * * * *", "step must be 1 to "},
           {"9~3 * * * *", "runs backwards"},
           {"~60 * * * *", "the minute must be 0 to 59"},
           {"* 22-2 * * *", "runs backwards"},
           {"1-2-3 * * * *", "no range"},
           {"0 0 30,31 2 *", "none of its months"},
           {"\x1b[2J * * * *", "\\x1b"}}) {
    EXPECT_THAT([&text = expression] { Cron{text}; },
                ThrowsMessage<UsageError>(AllOf(HasSubstr("cron expression"), HasSubstr(cause))));
  }
}

}  // namespace
}  // namespace gridtune
