#pragma once

#include "client/formats/manifest/package.hpp"

namespace gridtune {

/// Evaluates the manifest's expressions and contents, and throws any `Error` before a sweep starts.
void validate_package(const Package& package);

}  // namespace gridtune
