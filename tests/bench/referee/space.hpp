// The launches that the referee knows without asking any tuner.
#pragma once

#include <optional>
#include <vector>

#include "subject.hpp"

namespace referee {

struct Candidate {
  Launch launch;
  double blocks_per_sm = 0;  ///< 0 for an exact grid
};

/// Every allowed block, with an exact grid and with each cap; each distinct launch once.
std::vector<Candidate> whole_space(const Subject& subject);

Launch default_launch(const Subject& subject);

/// What cudaOccupancyMaxPotentialBlockSize suggests; it has no answer for shaped blocks.
std::optional<Launch> occupancy_launch(const Subject& subject);

}  // namespace referee
