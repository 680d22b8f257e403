// Finds which builds of a call are right, where no single one is known to be.
#pragma once

#include <string>
#include <vector>

#include "client/model/call.hpp"
#include "daemon/tuning/measure/bench.hpp"

namespace gridtune {

struct Consensus {
  /// One for each build, with no samples. With no build right, those that are `ok` disagree.
  std::vector<Measurement> measurements;
  std::vector<std::size_t> right;          ///< in rising order
  std::vector<std::size_t> bit_identical;  ///< to the first of those
  std::string problem;                     ///< why none is right
  bool lacks_evidence = false;             ///< the commonest output proves nothing
  std::vector<std::string> zero_inputs;    ///< as in `Prepared`
  CaptureInput input;                      ///< on which the builds can be verified
};

/// A build is right if it gives the expected outputs, where the call has any. Otherwise it is right
/// if it agrees with a first build that was right before, or else with the largest group of builds.
/// Where a program warms up on zeros, they are also compared on random floats. `problem` is the
/// benches', with any baseline.
Consensus find_consensus(const Call& call, const BenchOpener& open, const Problem& problem);

/// For a sweep of one build's launches: the call's own input, unless the output on that proves
/// nothing. Its floats are then random.
CaptureInput input_for_launches(const Call& call, Bench& bench);

}  // namespace gridtune
