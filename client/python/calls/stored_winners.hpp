// Which of a call's stored winners suits another call.
#pragma once

#include <string>
#include <vector>

#include "client/formats/table/table.hpp"

namespace gridtune::calls {

/// What it takes before a winner may be launched, from the least work to the most.
enum class Need : std::uint8_t {
  nothing,
  confirm,  ///< this size ends in a tile in a way that the tuned one did not
  race,     ///< the list of configurations has changed
  search,   ///< it was tuned at quite another size
};

struct StoredWinner {
  TableWinner winner;
  std::vector<std::pair<std::string, std::string>> parameters;
  Need need = Need::nothing;
  std::vector<std::string> cubins;  ///< one for each of its rewrites, if they were read
};

/// The section's winners, the most suitable first. Of those that need nothing, the one that was
/// stored first leads, so that no later winner changes what a size is served.
std::vector<StoredWinner> rank_winners(const TableSection& section, const Size& size,
                                       std::uint64_t list_hash);

/// The same for a device, from the tables that this process reads.
std::vector<StoredWinner> stored_winners(const std::string& kernel, const DeviceModel& device,
                                         const Size& size, std::uint64_t list_hash, Cubins cubins);

}  // namespace gridtune::calls
