// The first step of a search: one cheap sample of every launch that might win.
#pragma once

#include <functional>
#include <span>

#include "daemon/tuning/measure/trials.hpp"

namespace gridtune {

struct ScreeningLimits {
  std::size_t evaluations;
  std::function<bool()> out_of_time;
};

/// Screens the default, the `seeds` and the launches that fill the GPU; then all the rest if that
/// is cheap, or else those that a model of the times so far favours. Calling it again goes on.
void screen_promising(Trials& trials, std::span<const Policy> seeds, const ScreeningLimits& limits);

/// Verifies, screens and times every launch, and takes the held-out samples of a recording.
void screen_everything(Trials& trials, const ScreeningLimits& limits);

}  // namespace gridtune
