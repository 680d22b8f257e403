#include "client/protocol/summary_messages.hpp"

#include "client/protocol/json_fields.hpp"

namespace gridtune {

GRIDTUNE_JSON_STRUCT(SummaryRow, kernel, plugin, contract, device, recorded_on, winners, stale,
                     disturbed, suspended, range, best_speed_up);
GRIDTUNE_JSON_STRUCT(Summary, contracts, rows);

}  // namespace gridtune
