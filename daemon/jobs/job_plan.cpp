#include "daemon/jobs/job_plan.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>
#include <span>

#include "client/model/axes.hpp"
#include "client/model/text.hpp"
#include "daemon/catalog/plugin_files.hpp"
#include "daemon/catalog/validation.hpp"
#include "daemon/exchange/recording_file.hpp"
#include "daemon/tuning/launches/sweep.hpp"

namespace gridtune {
namespace {

constexpr std::size_t max_sizes = 4096;  // a sweep of a whole range has a few dozen
constexpr std::size_t max_gpus = 64;
constexpr std::size_t max_call_bytes = 1 << 30;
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
    if (kernel.kind == PluginKind::capture && size != kernel.sizes.at(0)) {
      throw Error(
          "cannot run {} at {}: its capture has the size {}; record the program at the other",
          kernel.name, to_text(size), to_text(kernel.sizes.at(0)));
    }
    if (const std::string problem = size_problem(kernel, size); !problem.empty()) {
      throw Error("cannot run {} at {}: {}", kernel.name, to_text(size), problem);
    }
    sizes.push_back(size);
  }
  return sizes;
}

/// Shows every axis that was typed, even one of 1, since the number of axes is the mistake.
std::string typed_text(const TypedSize& typed) {
  std::string text = std::to_string(typed.size.x);
  for (unsigned axis = 1; axis < std::min(typed.dimensions, 3U); ++axis) {
    text += "x" + std::to_string(typed.size[axis]);
  }
  return text;
}

void check_gpus_and_sizes(const std::vector<std::string>& gpus,
                          const std::vector<TypedSize>& sizes) {
  std::ranges::for_each(gpus, check_gpu_name);
  if (gpus.size() > max_gpus) {
    throw UsageError("a job takes at most {} GPUs", max_gpus);
  }
  if (sizes.size() > max_sizes) {
    throw UsageError("a job takes at most {} sizes", max_sizes);
  }
}

/// A name that no kernel has may be a pattern, as in a shell.
std::vector<std::string> matching_kernels(const std::vector<std::string>& names,
                                          const Store& store) {
  std::vector<std::string> kernels;
  for (const std::string& name : names) {
    const std::size_t before = kernels.size();
    if (name.find_first_of("*?[") != std::string::npos && !store.current_version(name)) {
      std::ranges::copy_if(
          store.registered_kernels(), std::back_inserter(kernels),
          [&](auto& known) { return ::fnmatch(name.c_str(), known.c_str(), 0) == 0; });
    }
    if (kernels.size() == before) {
      kernels.push_back(name);
    }
  }
  return without_repeats(std::move(kernels));
}

template <class Kind>
KernelTask registered_task(const std::string& name, const Store& store, PluginRegistry& plugins,
                           Kind work) {
  const std::optional<KernelVersion> version = store.current_version(name);
  const auto known = version ? std::nullopt : store.kernel(name);
  if (known && known->spec.kind == PluginKind::call) {
    throw Error(
        "{} runs only on its Python program's arrays; after `gridtune forget {}`, that program's "
        "next call tunes it again",
        name, name);
  }
  if (known) {
    throw Error(
        "{} is known only from a recording or an import; add its plugin or its capture to run it "
        "on a GPU",
        name);
  }
  if (!version) {
    throw_unknown_kernel(name, store.registered_kernels());
  }
  work.plugin = plugins.retain(version->copy);
  return {
      .spec = version->spec, .version = version->id, .work = std::move(work), .registered = true};
}

/// A file that is only checked may have the code of a stored version, and so bear on its winners.
KernelTask unregistered_task(const UnregisteredPlugin& plugin, const KernelSpec& spec,
                             const Store& store) {
  const std::optional<KernelVersion> current = store.current_version(spec.name);
  return {.spec = spec,
          .version = store.find_version(spec).value_or(0),
          .work = work::Check{plugin.copy},
          .registered = current && current->id == store.find_version(spec) &&
                        current->spec.criteria_hash == spec.criteria_hash};
}

/// A registered kernel to check. If the request has brought its edited file, that is used.
KernelTask named_task(const std::string& name, const CheckRequest& request,
                      std::span<const UnregisteredPlugin> edited, const Store& store,
                      PluginRegistry& plugins) {
  KernelTask task = registered_task(name, store, plugins, work::Check{});
  for (const PluginInfo& plugin : edited.empty() ? std::vector<PluginInfo>{} : store.plugins()) {
    const auto path = std::ranges::find(request.edited, plugin.path);
    if (path == request.edited.end() || std::ranges::count(plugin.kernels, name) == 0) {
      continue;
    }
    const UnregisteredPlugin& file = edited[path - request.edited.begin()];
    const auto spec = std::ranges::find(file.kernels, name, &KernelSpec::name);
    if (spec == file.kernels.end()) {
      throw Error("{} has changed, and no longer has the kernel \"{}\"", plugin.path, name);
    }
    task = unregistered_task(file, *spec, store);
  }
  return task;
}

/// A kernel that takes none of the sizes is an error if it was `named`, and else is skipped.
void add_task(JobPlan& plan, KernelTask task, const std::vector<TypedSize>& sizes, bool named) {
  task.sizes = sizes_for(task.spec, sizes);
  if (!task.sizes.empty() || sizes.empty()) {
    plan.kernels.push_back(std::move(task));
  } else if (named) {
    throw UsageError("{}, and no such size was given",
                     axes_sentence(task.spec.name, task.spec.contract));
  } else {
    plan.notes.push_back(axes_sentence(task.spec.name, task.spec.contract) +
                         ", so it was skipped.");
  }
}

void account_for_sizes(JobPlan& plan, const std::vector<TypedSize>& sizes) {
  if (plan.kernels.empty()) {
    throw UsageError("no kernel here takes sizes with as many axes as those given");
  }
  for (const TypedSize& typed : sizes) {
    if (std::ranges::none_of(plan.kernels, [&typed](const KernelTask& task) {
          return task.spec.contract.dimensions == typed.dimensions;
        })) {
      plan.notes.push_back(
          fmt::format("The size {} was left out: no kernel here has its axes.", typed_text(typed)));
    }
  }
}

/// The plugin that the work runs, or null for a replay.
SharedCopy plugin_of(const Work& work) {
  return std::visit(
      [](const auto& kind) -> SharedCopy {
        if constexpr (requires { kind.plugin; }) {
          return kind.plugin;
        }
        return nullptr;
      },
      work);
}

void require_kernels(const ReplayRequest& request, const std::vector<std::string>& held) {
  for (const std::string& name : request.kernels) {
    if (std::ranges::count(held, name) == 0) {
      throw Error("{} has no kernel \"{}\"; it has {}", request.path, name, name_list(held));
    }
  }
}

void add_peer_task(JobPlan& plan, const ReplayRequest& request,
                   const std::shared_ptr<const PeerResults>& peer) {
  require_kernels(request, {peer->kernel});
  if (request.options.part.count > 1) {
    throw UsageError("{} has one size, so it has no parts", request.path);
  }
  plan.kernels.push_back({.spec = {peer->kernel},
                          .sizes = {peer->size},
                          .work = work::PeerReplay{peer, recording_name(request.path)}});
  plan.notes = peer->notes;
  plan.notes.emplace_back(
      "Another tuner's results have no contract, so nothing is stored or served.");
}

}  // namespace

std::uint32_t most_parts(const KernelTask& task) {
  const std::vector<Size>& listed = task.sizes.empty() ? task.spec.sizes : task.sizes;
  if (!listed.empty()) {
    return static_cast<std::uint32_t>(listed.size());
  }
  // A sweep of a whole range has about one size for each doubling, or more.
  const double span = elements(task.spec.range.max) / std::max(elements(task.spec.range.min), 1.0);
  return 1 + static_cast<std::uint32_t>(std::log2(std::clamp(span, 1.0, 0x1p31)));
}

JobPlan plan_tune(const TuneRequest& request, const Store& store, PluginRegistry& plugins) {
  check_gpus_and_sizes(request.gpus, request.sizes);
  check_options(request.options);
  if (request.budget_ms && (*request.budget_ms <= 0 || *request.budget_ms > max_budget.count())) {
    throw UsageError("a budget must be more than zero, and at most ten years");
  }
  JobPlan plan{
      .request = request, .options = request.options, .gpus = without_repeats(request.gpus)};
  if (request.budget_ms) {
    plan.budget = std::chrono::milliseconds{*request.budget_ms};
  }
  const std::optional<Policy>& pin = request.options.pin;
  const bool named = !request.kernels.empty();
  const auto names = named ? matching_kernels(request.kernels, store) : store.registered_kernels();
  if (names.empty()) {
    throw Error("no kernels are registered; add a plugin with `gridtune plugin add PATH`");
  }
  for (const std::string& name : names) {
    add_task(plan,
             pin ? registered_task(name, store, plugins, work::Pin{.policy = *pin})
                 : registered_task(name, store, plugins, work::Sweep{}),
             request.sizes, named);
  }
  account_for_sizes(plan, request.sizes);
  for (const KernelTask& task : plan.kernels) {
    if (pin && !task.spec.parameters.empty()) {
      throw Error(
          "{} has compile-time parameters, so only its winners can be pinned; leave out --block",
          task.spec.name);
    }
    if (const std::string problem = pin ? policy_problem(task.spec, *pin) : ""; !problem.empty()) {
      throw Error("cannot pin {} to {}: {}", task.spec.name, to_text(*pin), problem);
    }
  }
  return plan;
}

JobPlan plan_check(const CheckRequest& request, const std::vector<UnregisteredPlugin>& unregistered,
                   const Store& store, PluginRegistry& plugins) {
  check_gpus_and_sizes({request.gpu}, request.sizes);
  if (request.kernels.empty() && unregistered.empty()) {
    throw UsageError("a check needs a plugin or a kernel");
  }
  JobPlan plan{.request = request, .gpus = {request.gpu}};
  const auto edited = std::span{unregistered}.last(request.edited.size());
  for (const UnregisteredPlugin& plugin :
       std::span{unregistered}.first(unregistered.size() - edited.size())) {
    for (const KernelSpec& spec : plugin.kernels) {
      add_task(plan, unregistered_task(plugin, spec, store), request.sizes, false);
    }
  }
  for (const std::string& name : without_repeats(request.kernels)) {
    add_task(plan, named_task(name, request, edited, store, plugins), request.sizes, true);
  }
  for (const std::string& path : request.edited) {
    plan.notes.push_back(
        fmt::format("{} has changed since it was added, so the edited file was checked; "
                    "`gridtune tune` or `gridtune plugin add` registers it",
                    path));
  }
  account_for_sizes(plan, request.sizes);
  return plan;
}

JobPlan plan_advice(const AdviseRequest& request, const std::vector<UnregisteredPlugin>& captures) {
  check_gpus_and_sizes({request.gpu}, {});
  if (captures.empty()) {
    throw UsageError("advice needs a capture");
  }
  JobPlan plan{
      .request = request, .options = {.rewrites = request.rewrites}, .gpus = {request.gpu}};
  for (std::size_t i = 0; i < captures.size(); ++i) {
    const KernelSpec& spec = captures[i].kernels.front();
    if (spec.kind != PluginKind::capture) {
      throw UsageError("{} is not a capture", request.captures[i].path);
    }
    plan.kernels.push_back(
        {.spec = spec,
         .work = work::Advise{captures[i].copy, request.captures[i], request.unproved}});
  }
  return plan;
}

JobPlan plan_call(const CallRequest& request, const OpenFile& file) {
  check_gpus_and_sizes({request.gpu}, {});
  if (plugin_kind(file) != PluginKind::call || !is_readable_at_its_path(file)) {
    throw UsageError("{} is not a call that a worker can read", request.path);
  }
  const std::string bytes = file.read(max_call_bytes);
  const auto call = std::make_shared<const Call>(read_call(Archive{bytes}));
  check_spec(call->kernel);
  return {.request = request,
          .kernels = {{.spec = call->kernel, .work = work::Call{request.path, call}}},
          .options = {.cache = request.options.cache},
          .gpus = {request.gpu}};
}

JobPlan plan_replay(const ReplayRequest& request, const OpenFile& file) {
  check_options(request.options);
  if (request.options.pin) {
    throw UsageError("a replay pins nothing");
  }
  JobPlan plan{.request = request, .options = request.options};
  if (const auto peer = read_peer_results(file)) {
    add_peer_task(plan, request, peer);
    return plan;
  }
  const auto recording = std::make_shared<const Recording>(read_recording(file));
  std::vector<std::string> held;
  std::map<std::string, const RecordedKernel*> by_name;
  for (const RecordedKernel& kernel : recording->kernels) {
    held.push_back(kernel.spec.name);
    by_name[kernel.spec.name] = &kernel;
  }
  require_kernels(request, held);
  for (const std::string& name :
       without_repeats(request.kernels.empty() ? held : request.kernels)) {
    const RecordedKernel& kernel = *by_name.at(name);
    KernelTask task{.spec = kernel.spec,
                    .work = work::Replay{{recording, &kernel}, recording_name(request.path)}};
    for (const RecordedSize& recorded : kernel.sizes) {
      task.sizes.push_back(recorded.size);
    }
    plan.kernels.push_back(std::move(task));
  }
  return plan;
}

std::vector<PlannedKernel> planned_kernels(const JobPlan& plan,
                                           const std::vector<UnregisteredPlugin>& unregistered,
                                           const std::vector<std::string>& wanted) {
  std::vector<PlannedKernel> kernels;
  std::vector<std::string> held;
  for (const KernelTask& task : plan.kernels) {
    const std::string& name = task.spec.name;
    if (std::holds_alternative<work::PeerReplay>(task.work)) {
      throw Error("a fleet needs one of gridtune's own recordings; `gridtune replay` takes this");
    }
    if (std::ranges::count(held, name) != 0) {
      throw Error("two of the plugins have a kernel \"{}\"", name);
    }
    held.push_back(name);
    if (wanted.empty() || std::ranges::count(wanted, name) != 0) {
      const auto file =
          std::ranges::find(unregistered, plugin_of(task.work), &UnregisteredPlugin::copy) -
          unregistered.begin();
      kernels.push_back({name, static_cast<std::uint32_t>(file), most_parts(task)});
    }
  }
  for (const std::string& name : wanted) {
    if (std::ranges::count(held, name) == 0) {
      throw Error("{} is not among the kernels that take these sizes, which are {}", name,
                  name_list(held));
    }
  }
  return kernels;
}

std::string job_title(const JobRequest& request) {
  if (const auto* replay = std::get_if<ReplayRequest>(&request)) {
    return "replay " + recording_name(replay->path);
  }
  if (const auto* advise = std::get_if<AdviseRequest>(&request)) {
    std::vector<std::string> names;
    std::ranges::transform(advise->captures, std::back_inserter(names),
                           [](const CaptureToTune& each) {
                             return std::filesystem::path(each.path).filename().string();
                           });
    return "tune " + name_list(names);
  }
  if (const auto* call = std::get_if<CallRequest>(&request)) {
    return "tune a call of " + std::filesystem::path(call->path).stem().string();
  }
  if (const auto* check = std::get_if<CheckRequest>(&request)) {
    std::vector<std::string> names;
    names.reserve(check->plugins.size() + check->kernels.size());
    for (const std::string& path : check->plugins) {
      names.push_back(std::filesystem::path(path).filename());
    }
    names.insert(names.end(), check->kernels.begin(), check->kernels.end());
    return "check " + name_list(names);
  }
  const auto& sweep = std::get<TuneRequest>(request);
  std::string title = (sweep.options.pin ? "pin " : "tune ") +
                      (sweep.kernels.empty() ? "all kernels" : name_list(sweep.kernels));
  if (!sweep.on_demand) {
    return title;
  }
  return sweep.sizes.size() == 1
             ? fmt::format("{} at {}, on demand", title, to_text(sweep.sizes.front().size))
             : fmt::format("{} at {} sizes, on demand", title, sweep.sizes.size());
}

}  // namespace gridtune
