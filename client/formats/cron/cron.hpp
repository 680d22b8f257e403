// Five-field cron expressions, in the process's time zone.
#pragma once

#include <bitset>
#include <chrono>
#include <string_view>

namespace gridtune {

class Cron {
 public:
  /// "30 2 * * mon-fri", "*/15 * * * *" or "@daily". Throws `UsageError`, naming the field at
  /// fault, also for a date that never comes.
  explicit Cron(std::string_view expression);

  /// The first run after `time`. A run whose time the clocks skip comes just after they change. In
  /// an hour that they repeat, only an expression for every hour runs again.
  [[nodiscard]] std::chrono::sys_seconds next_after(std::chrono::sys_seconds time) const;

 private:
  using Values = std::bitset<60>;
  using LocalMinute = std::chrono::local_time<std::chrono::minutes>;

  [[nodiscard]] bool has_day(std::chrono::local_days day) const;
  [[nodiscard]] bool has_minute(LocalMinute minute) const;
  [[nodiscard]] LocalMinute first_minute_after(LocalMinute minute) const;

  Values minutes_, hours_, days_, months_, weekdays_;
  bool either_day_ = false;  // as in cron, when neither field for days starts with a star
};

}  // namespace gridtune
