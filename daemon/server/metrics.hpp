#pragma once

#include <string>

#include "daemon/server/service.hpp"

namespace gridtune {

/// Returns the metrics in Prometheus's text format. docs/operations.md lists them.
std::string metrics_text(Service& service);

}  // namespace gridtune
