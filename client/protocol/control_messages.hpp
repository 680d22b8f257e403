// What the daemon's commands `history`, `pin`, `unpin`, `rollback` and `forget` take and give.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune {

/// Some of one kernel's winners.
struct Selection {
  std::string kernel;
  std::string device;             ///< a model's name; empty: all
  std::optional<TypedSize> size;  ///< the winner that serves it; none: all
  /// For `history`: only this many sizes, the last at which a first winner has ended or changed.
  std::optional<std::uint32_t> changed_sizes;
};

/// How a policy came to be served.
enum class Cause : std::uint8_t { tuned, pinned, unpinned, rolled_back, imported };

/// The time for which one policy was the winner of one size.
struct WinnerPeriod {
  Cause cause = Cause::tuned;
  UnixTime since = 0;
  std::optional<UnixTime> until;  ///< none: it still is
  bool failed = false;            ///< it ended because the policy failed verification
  std::string code_hash;
  bool current_code = true;  ///< if not, the kernel has changed since, and nothing of it is served
  Result result;             ///< the last that confirmed it
  bool suspended = false;    ///< it is not served until it is verified again
};

/// What a command has changed.
struct Changes {
  std::vector<Result> served;     ///< winners as they are now
  std::vector<Result> withdrawn;  ///< with nothing in their place
  std::vector<std::string> notes;
};

GRIDTUNE_DECLARE_JSON(Selection);
GRIDTUNE_DECLARE_JSON(Cause);
GRIDTUNE_DECLARE_JSON(WinnerPeriod);
GRIDTUNE_DECLARE_JSON(Changes);

}  // namespace gridtune
