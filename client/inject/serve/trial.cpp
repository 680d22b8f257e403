#include "client/inject/serve/trial.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "client/inject/kernels/own_calls.hpp"

namespace gridtune::inject {
namespace {

/// Each side gets an odd and an even launch, since a program may alternate between two kinds.
constexpr std::array is_winners_turn{true, false, false, true};
/// A winner that seems to lose gets another round.
constexpr unsigned most_rounds = 2;
constexpr float tolerated_slowdown = 1.01F;
/// The trial waits until the program's own launches in it take at most this share of the time.
constexpr double tolerated_cost = 0.02;
constexpr std::uint64_t warm_ups = 4;
constexpr std::uint64_t launches_between_looks = 8;

/// Events pass from one trial to the next, and end with their context. A trial cannot destroy its
/// own: its thread may be ending, or their context may be gone.
class SpareEvents {
 public:
  /// Null if there is none.
  CUevent take(unsigned long long context) {
    const std::lock_guard lock{mutex_};
    const auto found = by_context_.find(context);
    return found != by_context_.end() ? by_context_.extract(found).mapped() : nullptr;
  }

  void add(unsigned long long context, CUevent event) noexcept {
    try {
      const std::lock_guard lock{mutex_};
      by_context_.emplace(context, event);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): that event stays unused.
    }
  }

 private:
  std::mutex mutex_;
  std::multimap<unsigned long long, CUevent> by_context_;
};

/// It is never destroyed, since a program may launch kernels while it exits.
SpareEvents& spare_events() {
  static auto* const only = new SpareEvents;
  return *only;
}

}  // namespace

Trial::Trial(double expected_speed_up)
    : next_turn_(warm_ups +
                 std::lround(std::clamp(2 * (expected_speed_up - 1) / tolerated_cost, 0.0, 1e4))),
      least_ms_{INFINITY, INFINITY} {}

bool Trial::begin(CUstream stream) {
  const BesideGraphCaptures relaxed;
  const unsigned long long context = current_context_id();
  if (events_.empty()) {
    context_ = context;
  }
  if (context == 0 || context != context_) {
    finish(false);
    return true;
  }
  if (events_.size() == 2 * is_winners_turn.size()) {
    read_times();
    return !has_lost_;
  }
  const bool is_winner = is_winners_turn.at(events_.size() / 2);
  CUevent start = add_event();
  is_timing_ = start != nullptr && add_event() != nullptr &&
               GRIDTUNE_DRIVER(cuEventRecord, start, stream) == CUDA_SUCCESS;
  if (!is_timing_) {
    finish(false);
  }
  return is_winner;
}

CUevent Trial::add_event() {
  CUevent event = spare_events().take(context_);
  return event != nullptr ||
                 GRIDTUNE_DRIVER(cuEventCreate, &event, unsigned{CU_EVENT_DEFAULT}) == CUDA_SUCCESS
             ? events_.emplace_back(event)
             : nullptr;
}

void Trial::end(CUstream stream) {
  if (std::exchange(is_timing_, false)) {
    GRIDTUNE_DRIVER(cuEventRecord, events_.back(), stream);
  }
}

void Trial::read_times() {
  for (std::size_t i = is_winners_turn.size(); i-- > 0;) {
    float ms = 0;
    if (const CUresult read =
            GRIDTUNE_DRIVER(cuEventElapsedTime, &ms, events_[2 * i], events_[(2 * i) + 1]);
        read != CUDA_SUCCESS) {
      read == CUDA_ERROR_NOT_READY ? void(next_turn_ = launches_ + launches_between_looks)
                                   : finish(false);
      return;
    }
    float& least = least_ms_.at(is_winners_turn.at(i) ? 1 : 0);
    least = std::min(least, ms);
  }
  const bool is_slower = least_ms_[1] > tolerated_slowdown * least_ms_[0];
  const bool goes_on = ++rounds_ < most_rounds && is_slower;
  finish(is_slower && !goes_on);
  next_turn_ = goes_on ? 0 : never;
}

void Trial::finish(bool has_lost) {
  for (CUevent event : std::exchange(events_, {})) {
    spare_events().add(context_, event);
  }
  has_lost_ = has_lost;
  is_timing_ = false;
  next_turn_ = never;
}

}  // namespace gridtune::inject
