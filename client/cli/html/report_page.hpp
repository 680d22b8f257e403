// `gridtune report`: one page that needs no network, script or other file.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/protocol/control_messages.hpp"
#include "client/protocol/demand_messages.hpp"

namespace gridtune::cli {

struct ReportSource {
  std::string machine;
  UnixTime now = 0;
  std::vector<KernelInfo> kernels;
  std::vector<Demand> demand;
  std::function<Shown(const ShowRequest&)> show;
  std::function<std::vector<WinnerPeriod>(const Selection&)> history;
};

std::string report_page(const ReportSource& source);

}  // namespace gridtune::cli
