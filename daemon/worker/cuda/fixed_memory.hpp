// Device memory at the very addresses that another process had, so that its pointers hold.
#pragma once

#include <cstdint>
#include <vector>

#include "client/formats/capture/capture.hpp"

namespace gridtune::worker {

/// It is never freed: a worker that has replayed a capture does nothing else.
class FixedMemory {
 public:
  /// `pages` are sorted, and do not touch.
  explicit FixedMemory(std::vector<AddressRange> pages);

  /// Starts the driver. It comes before the context, whose own memory could land on the addresses.
  void reserve();
  /// In the current context. Calling either again does nothing.
  void map();

 private:
  std::vector<AddressRange> unmapped_;
  std::vector<AddressRange> unreserved_;
};

}  // namespace gridtune::worker
