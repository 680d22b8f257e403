// One buffer of a launch: what the plugin says of it, and where it lies.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "daemon/worker/cuda/buffer_kernels.hpp"
#include "daemon/worker/cuda/memory_pool.hpp"
#include "daemon/worker/kernels/kernel.hpp"

namespace gridtune::worker {

enum class Placement : std::uint8_t {
  aligned,  ///< as cudaMalloc would put it, between canaries
  flush,    ///< as near to an unmapped page as its alignment allows, so that even reads show
};

struct Buffer {
  std::string name;
  DeviceBuffer device{};
  gridtune_role role = GRIDTUNE_IN;
  std::uint32_t alignment = 0;
  gridtune_fill fill = GRIDTUNE_FILL_USUAL;  ///< only poisoned buffers keep this value
  double low = 0;
  double high = 0;
  std::shared_ptr<std::byte[]> host_values;
  std::string_view given_values;  ///< see `BufferSpec` for these three
  std::string_view given_expected;
  std::uint64_t given_address = 0;
  bool restore_each_launch = false;
  bool is_ignored = false;
  std::uint64_t pristine = 0;  ///< the address of its contents before any launch, if filled
  std::uint64_t expected = 0;  ///< the address of what the reference left, if an output

  [[nodiscard]] std::uint64_t bytes() const { return device.count * device.element_bytes; }
  [[nodiscard]] bool is_input() const { return role == GRIDTUNE_IN || role == GRIDTUNE_INOUT; }
  [[nodiscard]] bool is_output() const { return role == GRIDTUNE_OUT || role == GRIDTUNE_INOUT; }
  [[nodiscard]] bool is_real() const { return device.type >= GRIDTUNE_F16; }
  [[nodiscard]] bool has_given_expected() const { return !given_expected.empty(); }
  /// Whether its values are drawn on the device, from [low, high).
  [[nodiscard]] bool is_random() const {
    return fill == GRIDTUNE_FILL_UNIFORM && low < high && given_values.empty();
  }
  /// What a launch finds in it. Poison is a NaN in every float type.
  [[nodiscard]] InitialContents before() const {
    return {pristine, is_real() ? std::uint8_t{0xff} : std::uint8_t{0xa5}};
  }
};

std::uint32_t bytes_of_element(gridtune_type type);

/// Checks a kernel's description of a buffer, and fills in the defaults.
Buffer read_buffer(const BufferSpec& declared);

/// Sets the buffer's addresses. Both placements share their memory.
void place(Buffer& buffer, Placement placement, MemoryPool& pool);

/// The parts of a `Tolerance` that follow from the type.
struct Precision {
  double usual = 0;
  double least_share = 1;
  double least_scale = 0;
  bool is_exact = false;  ///< unless a tolerance is declared
};

Precision precision_of(const Buffer& buffer);

std::string value_text(const Buffer& buffer, const ElementValue& value);

}  // namespace gridtune::worker
