#pragma once

#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

/// What an instruction whose action comes before `Action::compute` gives for these sources.
/// Returns nothing if that is not followed after all, as for a wrong number of sources.
std::optional<Value> followed_value(Execution& execution, const Opcode& opcode,
                                    const Terms& sources);

}  // namespace gridtune::ptx
