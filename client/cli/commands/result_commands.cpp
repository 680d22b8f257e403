// Commands that read results.
#include <unistd.h>

#include <cstdlib>

#include <gridtune/served_kernel.hpp>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/gpu_choice.hpp"
#include "client/cli/commands/terminal.hpp"
#include "client/cli/text/export_formats.hpp"
#include "client/cli/text/listings.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/show_text.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/axes.hpp"
#include "client/model/error.hpp"
#include "client/model/text.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/system/locations.hpp"
#include "client/system/planted_files.hpp"

namespace gridtune::cli {

struct QueryAnswer {
  std::string kernel;
  Size size;
  std::optional<std::string> device;  ///< none: there is no GPU
  bool replayed = false;
  Dim3 grid;
  Dim3 block;
  std::uint32_t shared_bytes = 0;
  std::string strategy;
  std::string origin;
  std::string note;  ///< why it is the default launch
  Parameters parameters;
};

GRIDTUNE_JSON_STRUCT(QueryAnswer, kernel, size, device, replayed, grid, block, shared_bytes,
                     strategy, origin, note, parameters);

namespace {

/// The device that a query is about, and the kernel's stored results on it.
struct QueryTarget {
  std::optional<Gpu> gpu;
  const Served* served = nullptr;
  std::string no_gpu;  ///< why there is none
};

std::string suspension_words(const KernelInfo& kernel) {
  return fmt::format(
      "{} of {} {} suspended, and not served until `gridtune check {}` has verified {}",
      counted(kernel.suspended, "winner"), kernel.spec.name, kernel.suspended == 1 ? "is" : "are",
      kernel.spec.name, kernel.suspended == 1 ? "it" : "them");
}

QueryTarget query_target_of(const KernelInfo& kernel, const std::string& typed) {
  if (!typed.empty() && !names_a_gpu(typed)) {
    std::vector<std::string> known;
    for (const Served& served : kernel.devices) {
      const Device& device = served.target.device;
      if (device.model.name == typed) {
        return {Gpu{device.model, device.uuid, device.max_shared_bytes}, &served};
      }
      known.push_back(device.model.name);
    }
    if (kernel.suspended != 0) {
      throw Error("nothing is served on the device \"{}\": {}", typed, suspension_words(kernel));
    }
    throw Error("kernel \"{}\" has no results on the device \"{}\"; it has {}", kernel.spec.name,
                typed, known.empty() ? "none yet" : "them on " + joined(known));
  }
  const GpuList gpus = list_gpus();
  if (typed.empty() && gpus.gpus.empty()) {
    return {.no_gpu = gpus.problem};
  }
  QueryTarget query_target{find_gpu(gpus, typed.empty() ? "0" : typed)};
  for (const Served& served : kernel.devices) {
    if (served.target.device.model == query_target.gpu->model) {
      query_target.served = &served;
    }
  }
  return query_target;
}

/// Reads the tables that an application would, but by name, so that it does not count as demand.
template <class Client, class Identity>
Client open_unreported(const Identity& kernel, gridtune_options options) {
  if (const char* frozen = std::getenv("GRIDTUNE_TABLE"); frozen != nullptr && *frozen != '\0') {
    return Client{kernel, options};
  }
  for (const Locations& locations : client_locations()) {
    const std::string table = locations.table();
    if (!is_trusted(table)) {
      continue;
    }
    options.table = table.c_str();
    try {
      if (Client handle{kernel, options}; handle.explain().empty()) {
        return handle;
      }
    } catch (const Exception& error) {
      if (error.status() != GRIDTUNE_NOT_TUNED) {
        throw;
      }
    }
  }
  const std::string own = user_locations().table();
  const std::string refusal = fmt::format("the table {} cannot be used: {}", own, suspect_words);
  options.table = own.c_str();
  if (::access(own.c_str(), F_OK) == 0 && !is_trusted(own)) {
    options.default_reason = refusal.c_str();
  }
  return Client{kernel, options};
}

/// Opens the kernel through libgridtune, as an application would.
template <class Client, class Identity>
Client open_client(const Identity& kernel, const QueryTarget& query_target) {
  gridtune_options options{};
  gridtune_device device{};
  if (const auto& gpu = query_target.gpu) {
    device = {gpu->model.name.c_str(), gpu->model.compute_major, gpu->model.compute_minor,
              gpu->model.sm_count, gpu->max_shared_bytes};
    options.device = &device;
  }
  if (query_target.served != nullptr) {
    options.max_threads = query_target.served->target.function.max_threads;
  }
  return open_unreported<Client>(kernel, options);
}

struct Reply {
  Answer answer;
  std::string explanation;
  Parameters parameters;
};

Reply ask_library(const KernelSpec& spec, Contract contract, const QueryTarget& query_target,
                  const Size& size) {
  if (spec.parameters.empty() || query_target.served == nullptr) {
    contract.name = spec.name.c_str();
    const auto handle = open_client<Handle>(contract, query_target);
    return {handle.query(size), handle.explain()};
  }
  const auto kernel = open_client<ServedKernel>(spec.name, query_target);
  const VariantAnswer answer = kernel.query(size);
  Reply reply{answer, kernel.explain()};
  for (const std::string& name : spec.parameters) {
    const std::string text = answer.parameter(name);
    const Json value = Json::parse(text, nullptr, false);
    reply.parameters[name] =
        value.is_number() || value.is_boolean() ? value.get<ParameterValue>() : text;
  }
  return reply;
}

std::string why_default(const KernelInfo& kernel, const QueryTarget& query_target,
                        const std::string& explanation) {
  if (kernel.suspended != 0 && kernel.devices.empty()) {
    return suspension_words(kernel);
  }
  std::string reason = query_target.gpu ? explanation : "there is no GPU: " + query_target.no_gpu;
  if (reason.empty()) {
    reason = "no winner is verified for this size";
  } else if (query_target.served == nullptr && !kernel.devices.empty()) {
    reason += fmt::format("; --device \"{}\" has results",
                          kernel.devices.front().target.device.model.name);
  }
  return kernel.suspended == 0 ? reason : reason + "; " + suspension_words(kernel);
}

std::string answer_text(const QueryAnswer& answer, const QueryTarget& query_target) {
  std::string heading = fmt::format("{} at {}", answer.kernel, to_text(answer.size));
  if (answer.device) {
    const Served* served = query_target.served;
    heading += " on " + device_words(*answer.device,
                                     served != nullptr ? served->target.device.recorded_on : "");
  }
  const Launch launch{answer.grid, answer.block, answer.shared_bytes};
  TextTable table{{{""}, {""}}};
  table.add({"launch", launch.empty() ? "none: there is no work, so skip it" : to_text(launch)});
  if (!answer.parameters.empty()) {
    table.add({"parameters", to_text(answer.parameters)});
  }
  table.add({"strategy", answer.strategy});
  table.add({"origin", joined({answer.origin, answer.note}, ": ")});
  return line(heading) + table.text();
}

}  // namespace

Output query(const Arguments& arguments) {
  const TypedSize size = parse_size(arguments.size.value());
  const KernelInfo kernel = ask::kernel(arguments.name);
  const QueryTarget query_target = query_target_of(kernel, arguments.device);
  const bool replayed = query_target.gpu && query_target.gpu->model.replayed();
  const Contract& contract = replayed ? query_target.served->contract : kernel.spec.contract;
  require_axes(kernel.spec.name, contract, size);

  const auto [got, explanation, parameters] =
      ask_library(kernel.spec, contract, query_target, size.size);
  QueryAnswer answer{.kernel = kernel.spec.name,
                     .size = size.size,
                     .replayed = replayed,
                     .grid = got.grid,
                     .block = got.block,
                     .shared_bytes = got.shared_bytes,
                     .strategy = strategy_word(got.strategy),
                     .origin = to_string(got.origin),
                     .parameters = parameters};
  if (query_target.gpu) {
    answer.device = query_target.gpu->model.name;
  }
  if (got.origin == Origin::default_launch && !got.empty()) {
    answer.note = why_default(kernel, query_target, explanation);
  }
  return output(answer_text(answer, query_target), answer);
}

Output list(const Arguments& arguments) {
  if (arguments.json) {
    return {"", [kernels = ask::list(), demand = ask::demand()](Json& json) {
              json = {{"kernels", kernels}, {"demand", demand}};
            }};
  }
  if (arguments.csv) {
    return {winners_csv(ask::list())};
  }
  const std::string kernels = summary_text(ask::summary());
  return {kernels + demand_text(ask::demand())};
}

Output show(const Arguments& arguments) {
  const std::optional<TypedSize> size =
      arguments.size ? std::optional{parse_size(*arguments.size)} : std::nullopt;
  const Shown shown = ask::show({.kernel = arguments.name,
                                 .device = model_name(arguments.device),
                                 .size = size ? std::optional{size->size} : std::nullopt,
                                 .with_ptx = arguments.ptx});
  if (size) {
    require_axes(shown.spec.name, shown.served.contract, *size);
  }
  if (arguments.ptx) {
    if (shown.ptx.empty()) {
      throw Error("the winner of {} at {} is not rewritten", shown.spec.name,
                  to_text(shown.result.size));
    }
    return output(shown.ptx, shown);
  }
  return output(arguments.csv ? measurements_csv(shown) : show_text(shown, output_style()), shown);
}

}  // namespace gridtune::cli
