#include "client/formats/cron/cron.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <climits>
#include <ctime>
#include <string>
#include <vector>

#include "client/model/error.hpp"
#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;
using Minute = chrono::sys_time<chrono::minutes>;

/// No time zone's daylight saving moves the clocks further.
constexpr auto longest_shift = 3h;
constexpr unsigned days_of_every_month = 28;

struct Field {
  const char* name;
  unsigned first, last;
  std::string_view words;  ///< of three letters and a space each, from `first` on
};

constexpr std::array<Field, 5> fields{{
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day of the month", 1, 31, ""},
    {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec "},
    {"day of the week", 0, 7, "sun mon tue wed thu fri sat "},
}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> nicknames{{
    {"@hourly", "0 * * * *"},
    {"@daily", "0 0 * * *"},
    {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},
    {"@monthly", "0 0 1 * *"},
    {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
}};

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts(1);
  for (const unsigned char c : text) {
    if (separators.find(static_cast<char>(c)) != std::string_view::npos) {
      parts.emplace_back();
    } else {
      parts.back() += static_cast<char>(std::tolower(c));
    }
  }
  return parts;
}

std::vector<std::string> words_of(std::string_view expression) {
  std::vector<std::string> words = split(expression, " \t\r\n");
  std::erase(words, "");
  return words;
}

unsigned value_of(const std::string& text, const Field& field) {
  if (const std::size_t at = field.words.find(text + ' ');
      text.size() == 3 && at != std::string_view::npos) {
    return field.first + static_cast<unsigned>(at / 4);
  }
  unsigned value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < field.first ||
      value > field.last) {
    throw Error("the {} must be {} to {}{}, not \"{}\"", field.name, field.first, field.last,
                field.words.empty() ? "" : fmt::format(" or a name such as {:.3}", field.words),
                printable(text));
  }
  return value;
}

/// cronie's "6~15" is one value in that range, which spreads the load of many machines. An
/// expression is parsed again for each run, so the machine's name chooses, and not chance.
unsigned chosen_value(const std::string& text, const Field& field) {
  const std::size_t tilde = text.find('~');
  const unsigned first = tilde == 0 ? field.first : value_of(text.substr(0, tilde), field);
  unsigned last = text.ends_with('~') ? field.last : value_of(text.substr(tilde + 1), field);
  if (last < first) {
    throw Error("the range \"{}\" runs backwards", text);
  }
  if (&field == &fields[2]) {
    last = std::clamp(days_of_every_month, first, last);
  }
  std::array<char, HOST_NAME_MAX + 1> machine{};
  ::gethostname(machine.data(), HOST_NAME_MAX);
  const std::uint64_t draw = hash_bytes(fmt::format("{} {}", machine.data(), field.name));
  return first + static_cast<unsigned>(draw % (last - first + 1));
}

/// "*", "5", "1-5", and each of these with a step, such as "*/2". As in cron, a step that is longer
/// than its range leaves the first value.
void add_range(std::bitset<60>& values, const std::string& text, const Field& field) {
  if (std::ranges::count(text, '~') == 1) {
    values.set(chosen_value(text, field));
    return;
  }
  const std::vector<std::string> range_and_step = split(text, "/");
  const std::vector<std::string> ends = split(range_and_step.front(), "-");
  if (range_and_step.size() > 2 || ends.size() > 2) {
    throw Error("\"{}\" is no range such as 1-5 or */2", printable(text));
  }
  const bool stepped = range_and_step.size() == 2;
  const unsigned step = stepped ? value_of(range_and_step[1], {"step", 1, INT_MAX, ""}) : 1;
  const bool all = range_and_step.front() == "*";
  const unsigned first = all ? field.first : value_of(ends.front(), field);
  unsigned last = all || (stepped && ends.size() == 1) ? field.last : value_of(ends.back(), field);
  if (&field == &fields.back() && last == 0 && first > 0) {
    last = field.last;  // "fri-sun"
  }
  if (last < first) {
    throw Error("the range \"{}\" runs backwards; write it as two, with a comma", text);
  }
  for (unsigned value = first; value <= last; value += step) {
    values.set(value);
  }
}

chrono::minutes offset_at(Minute time) {
  const std::time_t seconds = chrono::seconds{time.time_since_epoch()}.count();
  std::tm local{};
  ::localtime_r(&seconds, &local);
  return chrono::floor<chrono::minutes>(chrono::seconds{local.tm_gmtoff});
}

chrono::local_time<chrono::minutes> on_the_wall(Minute time) {
  return chrono::local_time<chrono::minutes>{time.time_since_epoch() + offset_at(time)};
}

}  // namespace

Cron::Cron(std::string_view expression) try {
  std::vector<std::string> words = words_of(expression);
  for (const auto& [nickname, meaning] : nicknames) {
    words = words.size() == 1 && words.front() == nickname ? words_of(meaning) : words;
  }
  if (words.size() != fields.size()) {
    throw Error(
        "write five fields in quotes (minute, hour, day, month, weekday), such as "
        "\"30 2 * * mon-fri\", or @hourly, @daily, @weekly, @monthly or @yearly");
  }
  const std::array values{&minutes_, &hours_, &days_, &months_, &weekdays_};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    for (const std::string& range : split(words[i], ",")) {
      add_range(*values.at(i), range, fields.at(i));
    }
  }
  weekdays_[0] = weekdays_[0] || weekdays_[7];
  either_day_ = !words[2].starts_with('*') && !words[4].starts_with('*');
  static_cast<void>(first_minute_after({}));
} catch (const Error& error) {
  throw UsageError("\"{}\" is not a cron expression: {}", printable(expression), error.what());
}

bool Cron::has_day(chrono::local_days day) const {
  const chrono::year_month_day date{day};
  const bool by_date = days_[unsigned{date.day()}];
  const bool by_weekday = weekdays_[chrono::weekday{day}.c_encoding()];
  return months_[unsigned{date.month()}] &&
         (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

bool Cron::has_minute(LocalMinute minute) const {
  const auto day = chrono::floor<chrono::days>(minute);
  const auto since_midnight = static_cast<std::size_t>((minute - day).count());
  return minutes_[since_midnight % 60] && hours_[since_midnight / 60] && has_day(day);
}

Cron::LocalMinute Cron::first_minute_after(LocalMinute minute) const {
  // The longest wait is for the 29th of February on a given weekday, across the year 2100.
  const LocalMinute horizon = minute + chrono::days{41 * 366};
  for (minute += 1min; minute < horizon;) {
    if (const auto day = chrono::floor<chrono::days>(minute); !has_day(day)) {
      minute = day + chrono::days{1};
    } else if (has_minute(minute)) {
      return minute;
    } else {
      minute += 1min;
    }
  }
  throw Error("none of its months has such a day");
}

chrono::sys_seconds Cron::next_after(chrono::sys_seconds time) const {
  ::tzset();
  const Minute now = chrono::floor<chrono::minutes>(time);
  if (hours_.count() == 24) {
    for (Minute soon = now + 1min; soon <= now + longest_shift; soon += 1min) {
      if (has_minute(on_the_wall(soon))) {
        return soon;
      }
    }
  }
  LocalMinute latest_shown = on_the_wall(now);
  for (Minute earlier = now - longest_shift; earlier < now; earlier += 1min) {
    latest_shown = std::max(latest_shown, on_the_wall(earlier));
  }
  const LocalMinute due = first_minute_after(latest_shown);

  const Minute as_utc{due.time_since_epoch()};
  Minute run = as_utc - std::max(offset_at(as_utc - 24h), offset_at(as_utc + 24h));
  while (run <= now || on_the_wall(run) < due) {
    run += 1min;
  }
  return run;
}

}  // namespace gridtune
