// Finds the best launches of a space, and times launches against each other.
#pragma once

#include <cstddef>
#include <vector>

#include "space.hpp"

namespace referee {

struct Effort {
  int screening_length;  ///< launches in a screening burst, at most
  int screening_samples;
  std::size_t finalists;
  int rounds;  ///< fresh samples of each finalist and pick
};

inline constexpr Effort thorough{32, 3, 10, 7};
inline constexpr Effort brief{16, 1, 6, 5};

struct Timed {
  Launch launch;
  double time_ns = 0;
};

/// The fastest few of `space`. Their times are dropped: the least of many samples is too low.
std::vector<Launch> screen(const Subject& subject, const std::vector<Candidate>& space,
                           const Effort& effort);

/// The median time of each distinct launch, from interleaved samples.
std::vector<Timed> retime(const Subject& subject, const std::vector<Launch>& launches,
                          const Effort& effort);

}  // namespace referee
