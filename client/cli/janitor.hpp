#pragma once

#include <string>

namespace gridtune::cli {

/// Has a folder removed when this process ends, even by a signal. Call it before there are threads.
void remove_at_any_exit(const std::string& folder);

}  // namespace gridtune::cli
