// `gridtune report`: one page that needs no network, script or other file.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/cli/html/html.hpp"
#include "client/model/model.hpp"
#include "client/protocol/daemon_messages.hpp"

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

/// An SVG of speed-up against the number of elements, both on logarithmic axes.
Html speed_up_chart(const std::vector<Result>& winners);

/// What one size's sweep saw: its heat map, the candidates that failed, and its counters.
Html sweep_details(const Shown& shown);
/// The same as a page of its own, for a notebook.
std::string sweep_page(const Shown& shown);

}  // namespace gridtune::cli
