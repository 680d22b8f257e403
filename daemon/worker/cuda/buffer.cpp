#include "daemon/worker/cuda/buffer.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "client/model/text.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

struct ElementType {
  std::uint32_t bytes;
  bool is_signed;
  double usual_low;
  double usual_high;
};

/// By gridtune_type. Halves are centred on zero, so that long sums of them do not overflow.
constexpr std::array<ElementType, 14> element_types{{
    {1, false, 0, 128},
    {1, true, 0, 128},
    {2, false, 0, 128},
    {2, true, 0, 128},
    {4, false, 0, 128},
    {4, true, 0, 128},
    {8, false, 0, 128},
    {8, true, 0, 128},
    {2, true, -1, 1},
    {2, true, -1, 1},
    {4, true, 0, 1},
    {8, true, 0, 1},
    {1, true, 0, 1},
    {1, true, 0, 1},
}};

/// From GRIDTUNE_F16 on. Long sums in another order need the usual tolerance of the wide types.
/// Kernels add 16-bit floats up as floats, so those get two units in the last place (half) and one
/// (bfloat16). The least shares leave 16 units, and the least scales let all types but half be
/// flushed to zero. The last place of an 8-bit float is up to a quarter of it, and could hide a
/// real error, so those must be equal.
constexpr std::array<Precision, 6> precisions{{
    {2e-3, 1, 0x1p-14},
    {8e-3, 1, 0x1p-126 / 8e-3},
    {1e-4, 2e-2, 0x1p-126 / 1e-4},
    {1e-10, 4e-5, 0x1p-1022 / 1e-10},
    {0x1p-3, 1, 0x1p-6, true},
    {0x1p-2, 1, 0x1p-14, true},
}};

constexpr std::uint32_t id_limit = 256;
constexpr std::uint32_t usual_alignment = 32;
/// More than any GPU has, and far from overflowing.
constexpr std::uint64_t max_buffer_bytes = std::uint64_t{1} << 40U;

const char* buffer_problem(const BufferSpec& buffer) {
  if (buffer.id >= id_limit) {
    return "has an id of 256 or more";
  }
  if (buffer.alignment != 0 &&
      (!std::has_single_bit(buffer.alignment) || buffer.alignment > canary_bytes)) {
    return "has an alignment that is not a power of two up to 4096";
  }
  if (buffer.fill == GRIDTUNE_FILL_HOST && !buffer.generate) {
    return "is filled on the host, but has no function for that";
  }
  if (buffer.fill == GRIDTUNE_FILL_UNIFORM && !(buffer.low <= buffer.high)) {
    return "has a random range whose low end is above its high end";
  }
  return nullptr;
}

void place_between_canaries(Buffer& buffer, Placement placement, MemoryPool& pool) {
  DeviceBuffer& device = buffer.device;
  const std::uint64_t bytes = buffer.bytes();
  // cudaMalloc starts a large buffer on a page. A few KiB further on, data of about the size of L2
  // fits it less well, and a launch has taken a third longer.
  constexpr std::uint64_t page_bytes = 2 << 20;
  const std::uint64_t lead = bytes >= page_bytes ? page_bytes : canary_bytes;
  const Region& region = pool.reserve(Use::working, device.id, lead + bytes + canary_bytes);
  device.front_bytes = canary_bytes;
  if (placement == Placement::aligned) {
    device.address = region.begin() + lead;
    device.tail_bytes = canary_bytes;
  } else {
    device.tail_bytes = static_cast<std::uint32_t>((region.end() - bytes) % buffer.alignment);
    device.address = region.end() - bytes - device.tail_bytes;
  }
}

}  // namespace

std::uint32_t bytes_of_element(gridtune_type type) { return element_types.at(type).bytes; }

Buffer read_buffer(const BufferSpec& declared) {
  Buffer buffer{.name = declared.name,
                .role = declared.role,
                .given_values = declared.contents,
                .given_expected = declared.expected,
                .given_address = declared.address,
                .restore_each_launch = declared.restore_each_launch,
                .is_ignored = declared.is_ignored};
  if (const char* problem = buffer_problem(declared)) {
    throw Error("the plugin's buffer \"{}\" {}", printable(buffer.name), problem);
  }
  const ElementType& type = element_types.at(declared.type);
  if (declared.count > max_buffer_bytes / type.bytes) {
    throw RequestFailure(WorkerErrorKind::out_of_memory,
                         "the buffer \"{}\" has {} elements, more than any GPU holds",
                         printable(buffer.name), declared.count);
  }
  buffer.device = {0,           declared.count,       declared.type,      type.bytes,
                   declared.id, declared.front_bytes, declared.tail_bytes};
  buffer.alignment =
      std::max(declared.alignment != 0 ? declared.alignment : usual_alignment, type.bytes);
  if (buffer.role != GRIDTUNE_OUT) {
    buffer.fill = declared.fill;
    buffer.low = declared.low;
    buffer.high = buffer.fill == GRIDTUNE_FILL_CONSTANT ? 0 : declared.high;
  }
  if (buffer.is_input() && buffer.fill == GRIDTUNE_FILL_USUAL) {
    buffer.fill = GRIDTUNE_FILL_UNIFORM;
    buffer.low = type.usual_low;
    buffer.high = type.usual_high;
  }
  return buffer;
}

void place(Buffer& buffer, Placement placement, MemoryPool& pool) {
  DeviceBuffer& device = buffer.device;
  const std::uint64_t bytes = buffer.bytes();
  if (buffer.given_address != 0) {
    device.address = buffer.given_address;
  } else {
    place_between_canaries(buffer, placement, pool);
  }
  if (buffer.is_input()) {
    buffer.pristine = pool.reserve(Use::pristine, device.id, bytes).begin();
  }
  if (buffer.is_output()) {
    buffer.expected = pool.reserve(Use::expected, device.id, bytes).begin();
  }
}

Precision precision_of(const Buffer& buffer) {
  return buffer.is_real() ? precisions.at(buffer.device.type - GRIDTUNE_F16) : Precision{};
}

std::string value_text(const Buffer& buffer, const ElementValue& value) {
  if (buffer.device.type == GRIDTUNE_F64) {
    return fmt::format("{}", value.real);
  }
  if (buffer.is_real()) {
    return fmt::format("{}", static_cast<float>(value.real));
  }
  return element_types.at(buffer.device.type).is_signed
             ? std::to_string(static_cast<std::int64_t>(value.integer))
             : std::to_string(value.integer);
}

}  // namespace gridtune::worker
