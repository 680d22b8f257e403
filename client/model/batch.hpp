// What a bench is asked, and what it answers. A worker speaks these over its socket.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/model/model.hpp"
#include "client/model/rewrite_offer.hpp"

namespace gridtune {

/// A size, and the default launch, whose output is the reference unless the plugin has its own.
struct Problem {
  Size size;
  Launch baseline;
  CacheMode cache = CacheMode::warm;
  std::optional<std::uint64_t> memory_limit;  ///< for all that the bench allocates on the device
  bool is_own_reference = false;  ///< the baseline's output is the reference, whatever is declared
  /// If set, this code stands for each launch that is timed in bursts or verified. The baseline and
  /// the reference stay as they are.
  std::optional<Rewrite> rewrite;

  bool operator==(const Problem&) const = default;
};

enum class Flaw : std::uint8_t {
  none,
  rejected,       ///< the driver or the plugin refused the launch; see `message`
  wrote_outside,  ///< a canary changed; `index` is negative or at least `length`
  read_outside,   ///< it faulted only with its buffers flush against an unmapped page
  changed_input,
  unwritten,    ///< an element that the reference writes kept its first value
  stray_write,  ///< an element that the reference leaves alone changed
  not_finite,   ///< NaN or Inf where the reference is finite
  wrong_value,
  not_bit_exact,  ///< within tolerance, but the contract is bit-exact
  failed_check,   ///< the plugin's own check said no; see `message`
  no_output,      ///< the reference's output proves nothing; see `message`
};

/// The outcome of verifying one launch. The fields after `bit_identical` describe a flaw.
struct Verdict {
  Flaw flaw = Flaw::none;
  bool bit_identical = true;  ///< to the reference
  std::string buffer;
  std::int64_t index = 0;            ///< the first bad element
  std::uint64_t count = 0;           ///< how many are bad
  std::uint64_t length = 0;          ///< of the buffer, in elements
  std::uint64_t reference_span = 0;  ///< one past the last element that the reference changes
  std::string expected;              ///< the two values at `index`, as text
  std::string actual;
  std::string message;
};

/// A problem whose buffers are filled and whose reference is computed.
struct Prepared {
  Verdict baseline;                      ///< of a further run of the baseline against the reference
  double baseline_ns = 0;                ///< rough, from events around a verification run
  std::uint64_t bytes = 0;               ///< in the kernel's own buffers
  std::uint64_t moved_bytes = 0;         ///< see `Result`
  std::vector<std::string> zero_inputs;  ///< of a call: the floats that it only reads, if all are 0
};

/// `launches` back-to-back launches in one CUDA graph make one sample.
struct Burst {
  Launch launch;
  std::uint32_t launches = 1;
  std::uint32_t warm_ups = 0;  ///< untimed, before each sample, so that it inherits its own cache
};

/// The most launches that one round of any of them takes.
inline double longest_burst(std::span<const Burst> bursts) {
  double longest = 0;
  for (const Burst& each : bursts) {
    longest = std::max<double>(longest, each.launches + each.warm_ups);
  }
  return longest;
}

/// About what preparing a problem, or verifying a launch, costs: it runs in two placements, each
/// with its buffers restored and compared.
inline constexpr double launches_per_check = 4;

/// What has made a bench's samples unfit to decide on.
enum class Disturbance : std::uint8_t { none, other_program, throttled };

struct Timing {
  Outcome outcome = Outcome::ok;
  std::string detail;
  std::vector<double> samples;  ///< nanoseconds per launch, finishing kernels included; all > 0
};

}  // namespace gridtune
