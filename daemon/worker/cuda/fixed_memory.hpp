// Device memory at the very addresses that another process had, so that its pointers hold.
#pragma once

#include <cstdint>
#include <vector>

#include "client/formats/capture/capture.hpp"

namespace gridtune::worker {

class FixedMemory {
 public:
  /// `pages` are sorted, and do not touch.
  explicit FixedMemory(std::vector<AddressRange> pages);
  FixedMemory(const FixedMemory&) = delete;
  FixedMemory& operator=(const FixedMemory&) = delete;
  ~FixedMemory();

  /// Starts the driver and reserves the addresses. That is likeliest to succeed before the context
  /// is made, whose own memory could land on them.
  void reserve();
  /// Maps memory at the addresses, in the current context. Calling either method again does
  /// nothing.
  void map();

 private:
  std::vector<AddressRange> unmapped_;
  std::vector<AddressRange> unreserved_;
  std::vector<AddressRange> mapped_;
  std::vector<AddressRange> reserved_;
};

}  // namespace gridtune::worker
