// A capture's memory has no types. This guesses at its arrays, and at what they hold.
#pragma once

#include <gridtune/plugin_abi.h>

#include "client/formats/capture/capture.hpp"

namespace gridtune {

/// From where one argument points to where the next does, since a pool puts many arrays into one
/// allocation. Or a whole `__device__` variable.
struct Segment {
  std::string name;
  std::uint64_t address = 0;
  std::string variable;
  std::string_view before;
  std::string_view after;
  gridtune_type type = GRIDTUNE_U8;      ///< f32 or f64 only if its values look it
  gridtune_type compared = GRIDTUNE_U8;  ///< the same, or else integers, which have no tolerance

  /// Of the type that is compared.
  [[nodiscard]] std::uint64_t elements() const;
};

std::vector<Segment> segments_of(const Capture& capture);

/// Other values of the kind that the segment has, the same each time. Pointers stay.
std::string scrambled(const Capture& capture, const Segment& segment);

}  // namespace gridtune
