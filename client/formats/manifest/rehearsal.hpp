#pragma once

#include "client/formats/manifest/package.hpp"

namespace gridtune {

/// Throws now the `Error` that would otherwise come in the middle of a sweep, or never.
void rehearse(const Package& package);

}  // namespace gridtune
