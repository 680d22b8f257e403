#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <ctime>
#include <memory>
#include <vector>

#include "answers.hpp"
#include "application.hpp"
#include "switches.hpp"
#include "table_file.hpp"

/// Queries share one immutable `Answers`. At most every 50 ms, one of them looks at the tables and
/// may put another in its place; nobody waits for it. There is no thread, mapping or signal.
struct gridtune_handle {
 public:
  /// `table` may be null. Throws `gridtune::Exception`.
  gridtune_handle(gridtune::client::Application application, const char* table);

  const gridtune::client::Answers& answers() {
    timespec now{};
    ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    const std::int64_t now_ns = (now.tv_sec * 1'000'000'000) + now.tv_nsec;
    if (now_ns >= next_check_ns_.load(std::memory_order_relaxed)) [[unlikely]] {
      check_tables(now_ns);
    }
    return *answers_.load(std::memory_order_acquire);
  }

  /// Whether the caller's answer is the first from these answers, and is to be logged.
  bool wants_log() {
    return unlogged_.load(std::memory_order_relaxed) && unlogged_.exchange(false);
  }

  void freeze(bool frozen);

  [[nodiscard]] const gridtune::client::Application& application() const { return application_; }

 private:
  void check_tables(std::int64_t now_ns) noexcept;
  void reload();
  void serve(const std::vector<gridtune::TableWinner>& winners, const std::string& reason);

  std::atomic<std::int64_t> next_check_ns_{0};
  std::atomic<const gridtune::client::Answers*> answers_{nullptr};
  std::atomic<bool> unlogged_{false};
  std::atomic<bool> frozen_{false};
  std::atomic<pid_t> checking_process_{0};

  const gridtune::client::Application application_;
  const gridtune::client::Switches switches_;
  std::vector<gridtune::client::TableFile> tables_;
  // A query may still be reading a replaced set, so all are kept. Only a change of this kernel's
  // winners to a set not seen before adds one.
  std::vector<std::unique_ptr<const gridtune::client::Answers>> all_answers_;
};
