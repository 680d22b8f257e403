#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <ctime>
#include <memory>
#include <vector>

#include "client/lib/answers.hpp"
#include "client/lib/application.hpp"
#include "client/lib/demand_reporter.hpp"
#include "client/lib/module_loader.hpp"
#include "client/lib/switches.hpp"
#include "client/lib/table_file.hpp"

/// Queries share one immutable `Answers`. At most every 50 ms, one of them looks at the tables and
/// may put another in its place; nobody waits for it. There is no thread, mapping or signal.
struct gridtune_handle {
 public:
  /// Throws `gridtune::Exception`.
  gridtune_handle(gridtune::client::Application application, const gridtune_options& options);

  const gridtune::client::Answers& answers() {
    const std::int64_t now_ns = coarse_time_ns();
    if (now_ns >= next_check_ns_.load(std::memory_order_relaxed)) [[unlikely]] {
      check_tables(now_ns);
    }
    return *answers_.load(std::memory_order_acquire);
  }

  /// The fast path of a query. It returns false if the slow path is needed. `Extents` is a `Size`,
  /// or x alone. The clock is read last, so that the processor overlaps it with the lookup's chain
  /// of loads.
  template <class Extents>
  bool query_directly(Extents size, gridtune_answer& answer) {
    if (switches_.log || !answers_.load(std::memory_order_acquire)->answer_directly(size, answer) ||
        coarse_time_ns() >= next_check_ns_.load(std::memory_order_relaxed)) [[unlikely]] {
      return false;
    }
    count_launch(size, answer.origin == GRIDTUNE_ORIGIN_DEFAULT);
    return true;
  }

  void count_launch(const gridtune::Size& size, bool served_default) {
    if (demand_ && demand_->counter().count(size, served_default)) [[unlikely]] {
      report_now();  // The program may now wait for a winner, and not query again.
    }
  }

  /// Sends all unreported counts, or leaves that to a thread that is already in `refresh`.
  void report_now() noexcept;

  /// Whether the caller's answer is the first from these answers, and is to be logged.
  bool wants_log() {
    return unlogged_.load(std::memory_order_relaxed) && unlogged_.exchange(false);
  }

  void freeze(bool frozen);

  gridtune::client::ModuleLoader& modules() { return modules_; }

  [[nodiscard]] const gridtune::client::Application& application() const { return application_; }

 private:
  enum class Trigger : std::uint8_t { table_check, urgent_report };

  static std::int64_t coarse_time_ns() {
    timespec now;
    ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (now.tv_sec * 1'000'000'000) + now.tv_nsec;
  }

  void check_tables(std::int64_t now_ns) noexcept;
  /// Reads tables and reports demand, unless another thread is doing so.
  void refresh(Trigger trigger, std::int64_t now_ns) noexcept;
  void refresh_exclusively(Trigger trigger, std::int64_t now_ns, bool forked_midway);
  void reload();
  void serve(std::vector<gridtune::TableWinner> winners, gridtune::client::Variants variants,
             std::vector<gridtune::client::ServedRewrites> rewrites, const std::string& reason);

  std::atomic<std::int64_t> next_check_ns_{0};
  std::atomic<const gridtune::client::Answers*> answers_{nullptr};
  std::unique_ptr<gridtune::client::DemandReporter> demand_;  // null if nothing is reported
  std::atomic<bool> unlogged_{false};
  std::atomic<bool> frozen_{false};
  std::atomic<pid_t> checking_process_{0};

  const gridtune::client::Application application_;
  const gridtune::client::Switches switches_;
  std::vector<gridtune::client::TableFile> tables_;
  // A query may still be reading a replaced set, so all are kept. Only a change of this kernel's
  // winners to a set not seen before adds one.
  std::vector<std::unique_ptr<const gridtune::client::Answers>> all_answers_;
  gridtune::client::ModuleLoader modules_{application_.kernel};
};
