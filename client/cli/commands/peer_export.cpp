// `export --t4` and `export --wisdom`.
#include <algorithm>
#include <map>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/gpu_choice.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/text/export_formats.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/axes.hpp"
#include "client/model/text.hpp"
#include "client/system/files/links.hpp"

namespace gridtune::cli {
namespace {

/// The kernels with winners on the chosen device, or else on any real one.
std::vector<KernelInfo> kernels_to_export(const Arguments& arguments) {
  std::vector<KernelInfo> kernels =
      arguments.names.empty() ? ask::list() : std::vector<KernelInfo>{};
  std::ranges::transform(arguments.names, std::back_inserter(kernels), ask::kernel);
  const std::string wanted = model_name(arguments.device);
  for (KernelInfo& kernel : kernels) {
    std::erase_if(kernel.devices, [&wanted](const Served& served) {
      const DeviceModel& model = served.target.device.model;
      return wanted.empty() ? model.replayed() : model.name != wanted;
    });
    if (kernel.devices.empty() && !arguments.names.empty()) {
      throw Error("{0} has no winners on {1}; run `gridtune tune {0}`", kernel.spec.name,
                  wanted.empty() ? "a GPU" : wanted);
    }
  }
  std::erase_if(kernels, [](const KernelInfo& kernel) { return kernel.devices.empty(); });
  if (kernels.empty()) {
    throw Error("there are no winners on {}; run `gridtune tune`",
                wanted.empty() ? "a GPU" : wanted);
  }
  return kernels;
}

void require_one(const std::vector<KernelInfo>& kernels, const char* what) {
  if (kernels.size() != 1) {
    throw UsageError("{} holds one kernel; name it", what);
  }
}

}  // namespace

Output export_t4(const Arguments& arguments) {
  const std::vector<KernelInfo> kernels = kernels_to_export(arguments);
  require_one(kernels, "a T4 file");
  const KernelInfo& kernel = kernels.front();
  ShowRequest request{kernel.spec.name, kernel.devices.front().target.device.model.name};
  if (arguments.size) {
    const TypedSize size = parse_size(*arguments.size);
    require_axes(kernel.spec.name, kernel.devices.front().contract, size);
    request.size = size.size;
  }
  const Shown shown = ask::show(request);
  if (shown.measurements.empty()) {
    throw Error("the measurements of {0} are no longer stored; run `gridtune tune {0}`",
                request.kernel);
  }
  const std::string text = t4_results(shown);
  const ExportReport report{.path = absolute_path(arguments.file),
                            .device = request.device,
                            .kernels = {request.kernel},
                            .sizes = 1,
                            .measurements = shown.measurements.size(),
                            .bytes = text.size()};
  ask::write_output_file(report.path, text);
  return output(line(fmt::format("Wrote {}: {} of {} at {} on {}.", report.path,
                                 counted(report.measurements, "measurement"), request.kernel,
                                 to_text(shown.result.size), request.device)),
                report);
}

Output export_wisdom(const Arguments& arguments) {
  const std::vector<KernelInfo> kernels = kernels_to_export(arguments);
  ExportReport report{.path = absolute_path(arguments.file)};
  const bool is_file = report.path.ends_with(".wisdom");
  if (is_file) {
    require_one(kernels, "a wisdom file");
  }
  std::map<std::string, std::vector<std::string>> by_file;
  for (const KernelInfo& kernel : kernels) {
    by_file[wisdom_file_name(kernel.spec.name)].push_back(kernel.spec.name);
  }
  for (const auto& [file, names] : by_file) {
    if (names.size() > 1) {
      throw Error("{} would share the file {}; export them to different folders",
                  joined(names, " and "), file);
    }
  }
  if (!is_file) {
    create_folder(report.path);
  }
  for (const KernelInfo& kernel : kernels) {
    const std::string text = wisdom_text(kernel.spec.name, kernel.devices);
    ask::write_output_file(
        is_file ? report.path : report.path + "/" + wisdom_file_name(kernel.spec.name), text);
    report.kernels.push_back(kernel.spec.name);
    report.bytes += text.size();
    for (const Served& served : kernel.devices) {
      report.winners += served.winners.size();
    }
  }
  return output(line(fmt::format("Wrote {}: {} of {}.", report.path,
                                 counted(report.winners, "winner"), joined(report.kernels))),
                report);
}

}  // namespace gridtune::cli
