// The arguments that a program gives one kernel with one launch. Only one such call is captured,
// but a launch that is right for its scalars may be wrong for another's.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gridtune {

/// In a call, this stands for every pointer but null. No memory is there.
inline constexpr std::uint64_t some_pointer = 0xfff7'9d1d'7a5e'0000;

/// A call: the arguments' bytes, each padded to whole 64-bit words.
std::string packed_call(std::span<const std::string> arguments);

/// The `captured` arguments, with their pointers, but with the scalars of `call`. Nothing if the
/// call is to a kernel with other parameters.
std::optional<std::vector<std::string>> with_scalars_of(std::string_view call,
                                                        std::vector<std::string> captured);

/// A few of very many calls: the first that differ, and those in which a 32-bit word is at its
/// least or its greatest.
class CallSample {
 public:
  /// Each costs an upload of all memory for every verification.
  static constexpr std::size_t capacity = 12;

  /// Returns the call's place in `calls()`, if it has just got one.
  std::optional<std::size_t> offer(std::string_view call);
  [[nodiscard]] const std::vector<std::string>& calls() const { return calls_; }

 private:
  std::vector<std::string> calls_;
};

}  // namespace gridtune
