#pragma once

#include <string>

#include "daemon/server/service.hpp"

namespace gridtune {

/// In Prometheus's text format. docs/operations.md lists the metrics.
std::string metrics_text(Service& service);

}  // namespace gridtune
