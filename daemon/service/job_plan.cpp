#include "job_plan.hpp"

#include <algorithm>
#include <set>

#include "checks.hpp"
#include "recording_file.hpp"
#include "sweep.hpp"
#include "text.hpp"

namespace gridtune {
namespace {

constexpr std::size_t max_sizes = 4096;  // a ladder has a few dozen
constexpr std::chrono::milliseconds max_budget = std::chrono::days{3660};

std::vector<std::string> without_repeats(std::vector<std::string> names) {
  std::set<std::string> seen;
  std::erase_if(names, [&seen](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

std::vector<Size> sizes_for(const KernelSpec& kernel, const std::vector<TypedSize>& typed) {
  std::vector<Size> sizes;
  for (const auto& [size, dimensions] : typed) {
    if (dimensions != kernel.contract.dimensions || std::ranges::count(sizes, size) != 0) {
      continue;
    }
    if (const std::string problem = size_problem(kernel, size); !problem.empty()) {
      throw Error("cannot tune {} at {}: {}", kernel.name, to_text(size), problem);
    }
    sizes.push_back(size);
  }
  return sizes;
}

/// With every axis that was typed, since their number is what is wrong.
std::string typed_text(const TypedSize& typed) {
  std::string text = std::to_string(typed.size.x);
  for (unsigned axis = 1; axis < std::min(typed.dimensions, 3U); ++axis) {
    text += "x" + std::to_string(typed.size[axis]);
  }
  return text;
}

std::string axes_sentence(const KernelSpec& kernel) {
  const std::uint32_t axes = kernel.contract.dimensions;
  return fmt::format("{} takes sizes with {} {}, such as {}", kernel.name, axes,
                     axes == 1 ? "axis" : "axes",
                     axes == 1 ? "2^20" : (axes == 2 ? "1920x1080" : "128x128x128"));
}

void check_request(const TuneRequest& request) {
  check_gpu_name(request.gpu);
  check_options(request.options);
  if (request.sizes.size() > max_sizes) {
    throw UsageError("a job takes at most {} sizes", max_sizes);
  }
  if (request.budget_ms && (*request.budget_ms <= 0 || *request.budget_ms > max_budget.count())) {
    throw UsageError("a budget must be more than zero, and at most ten years");
  }
}

}  // namespace

JobPlan plan_tune(const TuneRequest& request, const Store& store, PluginRegistry& plugins) {
  check_request(request);
  JobPlan plan{.request = request, .options = request.options, .gpu = request.gpu};
  if (request.budget_ms) {
    plan.budget = std::chrono::milliseconds{*request.budget_ms};
  }
  const bool named = !request.kernels.empty();
  const auto names = named ? without_repeats(request.kernels) : store.registered_kernels();
  if (names.empty()) {
    throw Error("no kernels are registered; add a plugin with `gridtune plugin add PATH`");
  }
  for (const std::string& name : names) {
    const std::optional<KernelVersion> version = store.current_version(name);
    if (!version && store.kernel(name)) {
      throw Error("{} is known only from a recording; add its plugin to tune it on a GPU", name);
    }
    if (!version) {
      throw_unknown_kernel(name, store.registered_kernels());
    }
    std::vector<Size> sizes = sizes_for(version->spec, request.sizes);
    if (!sizes.empty() || request.sizes.empty()) {
      plan.kernels.push_back(
          {version->spec, std::move(sizes), version->id, plugins.pin(version->copy)});
    } else if (named) {
      throw UsageError("{}, and no such size was given", axes_sentence(version->spec));
    } else {
      plan.notes.push_back(axes_sentence(version->spec) + ", so it was skipped.");
    }
  }
  if (plan.kernels.empty()) {
    throw UsageError("no registered kernel takes sizes with as many axes as those given");
  }
  for (const TypedSize& typed : request.sizes) {
    if (std::ranges::none_of(plan.kernels, [&typed](const KernelTask& task) {
          return task.spec.contract.dimensions == typed.dimensions;
        })) {
      plan.notes.push_back(
          fmt::format("The size {} was left out: no kernel here has its axes.", typed_text(typed)));
    }
  }
  return plan;
}

JobPlan plan_replay(const ReplayRequest& request,
                    const std::shared_ptr<const Recording>& recording) {
  check_options(request.options);
  JobPlan plan{
      .request = request, .options = request.options, .recording = recording_name(request.path)};
  std::vector<std::string> held;
  for (const RecordedKernel& kernel : recording->kernels) {
    held.push_back(kernel.spec.name);
  }
  for (const std::string& name :
       without_repeats(request.kernels.empty() ? held : request.kernels)) {
    const auto found = std::ranges::find(held, name);
    if (found == held.end()) {
      throw Error("{} has no kernel \"{}\"; it has {}", request.path, name, name_list(held));
    }
    const RecordedKernel& kernel = *(recording->kernels.begin() + (found - held.begin()));
    KernelTask task{.spec = kernel.spec, .recorded = {recording, &kernel}};
    for (const RecordedSize& recorded : kernel.sizes) {
      task.sizes.push_back(recorded.size);
    }
    plan.kernels.push_back(std::move(task));
  }
  return plan;
}

std::string job_title(const JobRequest& request) {
  if (const auto* replay = std::get_if<ReplayRequest>(&request)) {
    return "replay " + recording_name(replay->path);
  }
  const auto& kernels = std::get<TuneRequest>(request).kernels;
  return "tune " + (kernels.empty() ? "all kernels" : name_list(kernels));
}

}  // namespace gridtune
