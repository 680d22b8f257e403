// What a proof or experiments allow in place of one captured launch.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <gridtune/contract.hpp>

#include "client/model/keys/rewrite.hpp"

namespace gridtune {

/// What may change without changing the output.
struct AllowedChanges {
  bool block_with_threads_kept = false;
  bool block_with_grid_kept = false;
  bool capped_grid = false;
};

/// The size at which a proved or inferred contract does the recorded launch's work.
inline Size only_size(const Contract& contract) {
  return {contract.axes[0].min_size, contract.axes[1].min_size, contract.axes[2].min_size};
}

struct Gain {
  Launch launch;
  Policy policy;
  Contract contract;
  double time_ns = 0;
  double present_time_ns = 0;
  bool bit_identical = true;
};

struct Advice {
  std::string kernel;  ///< its symbol
  Launch present;
  std::string obstacle;      ///< why it could not be replayed; nothing below holds then
  std::uint32_t inputs = 0;  ///< the recorded one, and those with parts scrambled
  /// Other scalars that the program gave this launch: those that were verified too, and those that
  /// the present launch itself cannot take on the captured memory.
  std::uint32_t other_calls = 0;
  std::uint32_t unfit_calls = 0;
  bool proved = false;  ///< the freedoms hold for every input, and were not found by experiment
  std::string reason;   ///< what stands in the way of a proof
  AllowedChanges freedoms;
  std::optional<Gain> gain;
  std::optional<RewrittenWinner> rewritten;  ///< faster than that, or than the present launch
  std::string stored_as;   ///< the name under which its winner is stored, if it has one
  bool disturbed = false;  ///< timed on a busy or throttled GPU

  [[nodiscard]] double speed_up() const {
    return (gain ? gain->present_time_ns / gain->time_ns : 1) *
           (rewritten ? rewritten->speed_up : 1);
  }
};

}  // namespace gridtune
