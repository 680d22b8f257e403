#include "client/inject/serve/trial.hpp"

#include <algorithm>
#include <cmath>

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

unsigned long long current_context_id() {
  unsigned long long id = 0;
  GRIDTUNE_DRIVER(cuCtxGetId, nullptr, &id);
  return id;
}

}  // namespace

Trial::Trial(double expected_speed_up)
    : next_turn_(warm_ups +
                 std::lround(std::clamp(2 * (expected_speed_up - 1) / tolerated_cost, 0.0, 1e4))),
      least_ms_{INFINITY, INFINITY} {}

bool Trial::begin(CUstream stream) {
  const BesideGraphCaptures relaxed;
  const unsigned long long context = current_context_id();
  if (std::exchange(context_, context) != context && !events_.empty()) {
    events_.clear();  // They may have ended with their context.
    finish(false);
    return true;
  }
  if (events_.size() == 2 * is_winners_turn.size()) {
    read_times();
    return !has_lost_;
  }
  const bool is_winner = is_winners_turn.at(events_.size() / 2);
  is_timing_ = true;
  for (int i = 0; i < 2; ++i) {
    is_timing_ = is_timing_ && GRIDTUNE_DRIVER(cuEventCreate, &events_.emplace_back(),
                                               unsigned{CU_EVENT_DEFAULT}) == CUDA_SUCCESS;
  }
  if (!is_timing_ ||
      GRIDTUNE_DRIVER(cuEventRecord, events_[events_.size() - 2], stream) != CUDA_SUCCESS) {
    finish(false);
  }
  return is_winner;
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
    GRIDTUNE_DRIVER(cuEventDestroy, event);
  }
  has_lost_ = has_lost;
  is_timing_ = false;
  next_turn_ = never;
}

}  // namespace gridtune::inject
