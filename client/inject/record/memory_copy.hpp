// A copy of device memory. A large one stays on the GPU if it can: that takes a millisecond for
// each gigabyte, where the way through a file and back takes seconds.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "client/formats/capture/capture.hpp"

namespace gridtune::inject {

class MemoryCopy {
 public:
  /// The copy could not be kept on the GPU.
  struct NotHeld : std::exception {};

  /// The copy is complete when this returns. With no `store`, it is on the host.
  MemoryCopy(const AddressRange& range, const std::string& store);
  MemoryCopy(const MemoryCopy&) = delete;
  MemoryCopy& operator=(const MemoryCopy&) = delete;
  ~MemoryCopy();

  /// Whether the GPU has ample room for copies of so many bytes, and they are worth keeping there.
  static bool is_worth_holding(std::uint64_t bytes);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Its number in the store, if it is on the GPU.
  [[nodiscard]] std::optional<std::uint32_t> held_as() const { return held_as_; }
  /// Is empty unless it is on the host.
  [[nodiscard]] std::string_view bytes() const { return {host_.get(), host_ ? size_ : 0}; }
  void free_host_memory() { host_.reset(); }

 private:
  std::uint64_t size_;
  std::string store_;
  std::optional<std::uint32_t> held_as_;
  std::unique_ptr<char[]> host_;
};

}  // namespace gridtune::inject
