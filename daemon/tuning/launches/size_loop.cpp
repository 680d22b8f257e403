#include "daemon/tuning/launches/size_loop.hpp"

#include <algorithm>
#include <utility>

#include "daemon/tuning/measure/runner.hpp"

namespace gridtune {

bool SizeLoop::run() {
  for (; !queue_.empty(); ++done_) {
    current_ = queue_.front();
    queue_.pop_front();
    // The first size is always tuned, so that even the shortest budget gives a result.
    if (done_ > 0 && out_of_time()) {
      sink_.failed({plan_.kernel.name, current_.size, "the budget ran out", true}, {});
    } else if (!try_current()) {
      return false;
    }
  }
  // Counters come last, since a worker that has read them can no longer be trusted to time.
  try {
    if (plan_.options.counters) {
      collect_counters();
    }
  } catch (const BenchError& error) {
    sink_.noted(fmt::format("no counters: {}", error.what()));
  }
  return true;
}

bool SizeLoop::try_current() {
  const auto fail = [this](const Error& error, bool deferred) {
    sink_.failed({plan_.kernel.name, current_.size, error.what(), deferred}, measurements());
  };
  report_progress(0);
  try {
    tune(current_);
  } catch (const SizeUnavailable& error) {
    fail(error, true);
  } catch (const BenchRefusal& error) {
    fail(error, false);
    // Stop if two sizes in a row fail with the same message: the plugin is at fault.
    return std::exchange(last_refusal_, error.what()) != error.what();
  } catch (const KernelIsBroken& error) {
    fail(error, false);
    return false;
  }
  return true;
}

bool SizeLoop::is_wanted(const Size& size, std::size_t position, std::size_t count) const {
  // With more parts than sizes, some parts repeat others rather than have no result.
  const Part& part = plan_.options.part;
  const std::size_t parts = std::min<std::size_t>(part.count, count);
  return position % parts == part.index % parts && std::ranges::count(plan_.finished, size) == 0;
}

void SizeLoop::report_progress(double fraction) {
  // The queue may grow, but progress never falls.
  progress_ = std::max(progress_, (static_cast<double>(done_) + fraction) /
                                      static_cast<double>(done_ + queue_.size() + 1));
  sink_.started(current_.size, progress_);
}

void SizeLoop::report_winner(const Result& winner) {
  sink_.tuned(winner, measurements());
  tuned_.push_back(current_);
}

void SizeLoop::withdraw(const Result& winner, const std::string& choice) {
  sink_.withdrawn(winner.size);
  sink_.noted(
      fmt::format("withdrew {} from the sizes that it had won, since it has failed", choice));
  if (const auto point = std::ranges::find(tuned_, winner.size, &SizePoint::size);
      point != tuned_.end()) {
    queue_.push_back(*point);
  }
}

}  // namespace gridtune
