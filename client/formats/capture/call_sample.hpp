// The arguments that a program gives one kernel with one launch. Only one such call is captured,
// but a launch that is right for its scalars may be wrong for another's.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gridtune {

/// A call: the arguments' bytes, each padded to whole 64-bit words.
std::string packed_call(std::span<const std::string> arguments);

/// Makes calls comparable across processes: each pointer is replaced by the index of the first word
/// of the call that has the same address.
class PointerHider {
 public:
  /// `is_pointer` is asked only about a word that has changed, and was no pointer in the last call.
  void hide(std::string& call, const std::function<bool(std::uint64_t)>& is_pointer);

 private:
  std::vector<std::uint64_t> last_;
};

/// The `captured` arguments, with their pointers, but with the scalars of `call`, whose pointers
/// are hidden. Nothing if the call is to a kernel with other parameters.
std::optional<std::vector<std::string>> with_scalars_of(std::string_view call,
                                                        std::vector<std::string> captured);

/// A few of very many calls: those in which a 32-bit word is at its least or its greatest, then
/// those in which a word that seldom changes has a value of its own, and then the first.
class CallSample {
 public:
  /// The sample is small because each call costs an upload of all memory at every verification.
  static constexpr std::size_t capacity = 12;

  /// Returns the call's place in `calls()`, if it has just got one.
  std::optional<std::size_t> offer(std::string_view call);
  [[nodiscard]] const std::vector<std::string>& calls() const { return calls_; }

 private:
  std::vector<std::string> calls_;
};

}  // namespace gridtune
