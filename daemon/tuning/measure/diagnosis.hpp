// Puts a failed verification into words: what went wrong, where, and what to change.
#pragma once

#include <string>

#include "client/model/batch.hpp"
#include "daemon/tuning/measure/space.hpp"

namespace gridtune {

struct Diagnosis {
  std::string symptom;  ///< with the launch, size, buffer and first bad index
  std::string advice;   ///< the same for every launch that fails for one cause; may be empty
  bool blames_default = false;  ///< the reference is wrong too, so nothing can be verified

  [[nodiscard]] std::string text() const {
    return advice.empty() ? symptom : symptom + ": " + advice;
  }
};

/// As the end of a sentence about a launch: "left \"y\"[3] unwritten".
std::string symptom_of(const Verdict& verdict);

/// Whether the flaw is in the values of an output, and not in where the kernel reached.
bool is_wrong_output(Flaw flaw);

/// `cap_is_to_blame`: the grid was capped, and the same block is right with an exact grid.
Diagnosis diagnose(const KernelOnDevice& kernel, const Problem& problem, const Launch& launch,
                   const Verdict& verdict, bool cap_is_to_blame = false);

}  // namespace gridtune
