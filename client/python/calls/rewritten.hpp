// The rewritten code that a stored winner has for a call.
#pragma once

#include "client/model/call.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/python/calls/stored_winners.hpp"

namespace gridtune::calls {

/// Loads the first of the winner's rewrites that can stand for `asked`, a launch of `original` with
/// the build's arguments. Returns the fields of a Python `Rewritten`, or null if there is none.
Json load_rewritten(const StoredWinner& stored, const Build& build, void* original,
                    const Launch& asked);

}  // namespace gridtune::calls
