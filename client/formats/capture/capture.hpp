// One launch of a running program, with all that it read and wrote. docs/record.md is the manual.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/formats/archive/archive.hpp"
#include "client/formats/capture/call_sample.hpp"
#include "client/formats/capture/words.hpp"

namespace gridtune {

/// The granularity at which the GPU maps memory.
inline constexpr std::uint64_t captured_page_bytes = 2 << 20;
/// The most allocations and variables. With their segments and gaps, they fit a plugin's buffer
/// ids.
inline constexpr std::size_t max_captured_memories = 64;

struct AddressRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t bytes() const { return end - begin; }
  [[nodiscard]] bool contains(std::uint64_t address) const {
    return address >= begin && address < end;
  }
  [[nodiscard]] AddressRange widened(std::uint64_t unit) const {
    return {begin / unit * unit, (end + unit - 1) / unit * unit};
  }
  auto operator<=>(const AddressRange&) const = default;
};

/// The pages that these sorted ranges lie in, joined where they touch.
std::vector<AddressRange> pages_of(std::span<const AddressRange> allocations);

/// Copies that stay on the GPU, as numbers in the capture's `DescriptorStore`.
struct HeldCopies {
  std::uint64_t bytes = 0;
  std::uint32_t before = 0;
  std::uint32_t after = 0;  ///< the same, if the kernel cannot write to it
};

/// What the kernel can reach of an allocation, or a variable of the kernel's module.
struct CapturedMemory {
  std::uint64_t address = 0;
  std::string variable;  ///< its name, if it is one
  bool is_constant = false;
  std::string_view before;
  std::string_view after;
  std::optional<HeldCopies> held;  ///< in place of those two

  [[nodiscard]] AddressRange range() const {
    return {address, address + (held ? held->bytes : before.size())};
  }
};

/// The module of PTX that a kernel's machine code was compiled from.
struct CapturedPtx {
  std::string text;
  std::string problem;  ///< why there is none, with the remedy
};

/// A captured launch. Its views point into an archive, or into the recorder's copies.
struct Capture {
  std::string symbol;
  DeviceModel device;
  Launch launch;
  std::vector<std::string> arguments;  ///< bytes
  std::string_view cubin;
  CapturedPtx ptx;
  std::vector<CapturedMemory> memory;
  /// `arguments`, with other scalars that the program gave the same launch. See `add_calls`.
  std::vector<std::vector<std::string>> other_calls;

  /// If not, the launch is a graph's, and `after` is `before`: memory as a run of the graph left
  /// it.
  bool has_output = true;
  /// The socket of the store that has any held copies. It lasts only while the program is tuned.
  std::string store;

  [[nodiscard]] std::vector<AddressRange> pages() const;
  /// The parts of those pages that belong to no allocation.
  [[nodiscard]] std::vector<AddressRange> gaps() const;
};

void write_capture(const Capture& capture, const ArchiveWriter::Sink& sink);
/// Adds sampled calls to the capture at `path` after the program has ended. The captured call may
/// be among them.
void add_calls(const std::string& path, const CallSample& sample);
/// Errors read as "FILE <message>".
Capture read_capture(const Archive& archive);

}  // namespace gridtune
