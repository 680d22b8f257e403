// A capture's memory has no types. This guesses at its arrays, and at what they hold.
#pragma once

#include <gridtune/plugin_abi.h>

#include "client/formats/capture/capture.hpp"

namespace gridtune {

/// One presumed array. It runs from where one argument points to where the next does, since a pool
/// puts many arrays into one allocation. A `__device__` variable is one segment.
struct Segment {
  std::string name;
  std::uint64_t address = 0;
  std::string variable;
  std::uint64_t bytes = 0;
  std::string_view before;  ///< these two are empty while its memory is held elsewhere
  std::string_view after;
  gridtune_type type = GRIDTUNE_U8;      ///< f32 or f64 only if its values look it
  gridtune_type compared = GRIDTUNE_U8;  ///< the same, or else integers, which have no tolerance

  /// The number of elements, counted in the type that is compared.
  [[nodiscard]] std::uint64_t elements() const;
};

/// Each is compared bit for bit, and has no type yet.
std::vector<Segment> segments_of(const Capture& capture);

/// This reads all of the segment.
Segment with_guessed_type(Segment segment);

/// Deterministic new contents of the segment's own type. Pointers in it are kept.
std::string scrambled(const Capture& capture, const Segment& segment);

}  // namespace gridtune
