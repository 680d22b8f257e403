#include "client/cli/commands/gpu_choice.hpp"

#include <algorithm>
#include <cstdlib>

#include "client/cli/text/phrases.hpp"
#include "client/model/add_once.hpp"
#include "client/model/error.hpp"
#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

bool names_a_gpu(std::string_view typed) {
  return typed.starts_with("GPU-") || typed.starts_with("MIG-") ||
         (!typed.empty() && typed.find_first_not_of("0123456789") == std::string_view::npos);
}

Gpu find_gpu(const GpuList& list, std::string_view typed) {
  if (!names_a_gpu(typed)) {
    throw UsageError("--device \"{}\" is neither an ordinal, such as 0, nor a UUID (GPU-...)",
                     typed);
  }
  if (list.gpus.empty()) {
    throw Error("there is no GPU {}: {}; `gridtune replay` needs none", typed, list.problem);
  }
  std::vector<std::string> known;
  std::vector<Gpu> matches;
  for (const Gpu& gpu : list.gpus) {
    const std::string ordinal = std::to_string(known.size());
    if (typed == ordinal || gpu.uuid.starts_with(typed)) {
      matches.push_back(gpu);
    }
    known.push_back(fmt::format("{} ({}, {})", ordinal, gpu.model.name, gpu.uuid));
  }
  if (matches.size() != 1) {
    throw Error("--device {} matches {}; the GPUs are {}", typed, counted(matches.size(), "GPU"),
                joined(known));
  }
  return matches.front();
}

std::string gpu_to_tune_on(const std::string& typed) {
  if (typed.empty() && std::getenv("CUDA_VISIBLE_DEVICES") == nullptr &&
      std::getenv("CUDA_DEVICE_ORDER") == nullptr) {
    return {};
  }
  return find_gpu(list_gpus(), typed.empty() ? "0" : typed).uuid;
}

std::vector<std::string> gpus_to_tune_on(const std::vector<std::string>& typed) {
  if (typed.empty()) {
    const std::string first = gpu_to_tune_on("");
    return first.empty() ? std::vector<std::string>{} : std::vector{first};
  }
  const bool all = std::ranges::count(typed, all_gpus) != 0;
  if (all && typed.size() == 1 && std::getenv("CUDA_VISIBLE_DEVICES") == nullptr) {
    return typed;
  }
  const GpuList list = list_gpus();
  std::vector<std::string> uuids;
  for (const std::string& each : typed) {
    add_once(uuids, find_gpu(list, each == all_gpus ? "0" : each).uuid);
  }
  for (const Gpu& gpu : all ? list.gpus : std::vector<Gpu>{}) {
    add_once(uuids, gpu.uuid);
  }
  return uuids;
}

std::string model_name(const std::string& typed) {
  return names_a_gpu(typed) ? find_gpu(list_gpus(), typed).model.name : typed;
}

}  // namespace gridtune::cli
