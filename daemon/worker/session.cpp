#include "daemon/worker/session.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "client/cuda/driver.hpp"
#include "client/formats/archive/archive.hpp"
#include "client/model/text.hpp"
#include "client/protocol/hex.hpp"
#include "daemon/worker/cuda/call_plugin.hpp"
#include "daemon/worker/cuda/capture_plugin.hpp"
#include "daemon/worker/cuda/manifest_plugin.hpp"
#include "daemon/worker/kernels/plugin_library.hpp"

namespace gridtune::worker {
namespace {

GpuList required_gpus() {
  GpuList list = list_gpus();
  if (list.gpus.empty()) {
    throw RequestFailure(WorkerErrorKind::no_gpu, "{}", list.problem);
  }
  return list;
}

std::unique_ptr<Plugin> load_plugin(const std::string& path) {
  // The loader would search its own folders for any other path.
  if (!path.starts_with('/')) {
    throw Error("is not an absolute path");
  }
  switch (plugin_kind(MappedFile{path}.bytes())) {
    case PluginKind::manifest:
      return load_manifest_plugin(path);
    case PluginKind::capture:
      return load_capture_plugin(path);
    case PluginKind::call:
      return load_call_plugin(path);
    default:
      return std::make_unique<PluginLibrary>(path);
  }
}

}  // namespace

template <class Answer>
Answer Session::with_driver_release(Answer answer) {
  answer.device.driver_release = nvml().get().driver_release();
  return answer;
}

Reply Session::answer(const WorkerRequest& request) {
  switch (request.command) {
    case WorkerCommand::inspect:
      plugin(request.plugin).inspect(request);
      return plugin(request.plugin).specs();
    case WorkerCommand::compile:
    case WorkerCommand::cubin:
      return compile(request);
    case WorkerCommand::gpus:
      return devices();
    case WorkerCommand::load:
      return nvml().get().load();
    case WorkerCommand::probe:
      return with_driver_release(gpu().probe());
    case WorkerCommand::release:
      gpu().free_memory();
      rewritable_.reset();
      plugins_.erase(request.plugin);
      return gpu().probe();
    case WorkerCommand::disturbance:
      return disturbance();
    default:
      break;
  }
  // A capture must reserve its addresses before `gpu()` creates the context.
  const Kernel& target = kernel(request);
  if (request.command == WorkerCommand::open) {
    return with_driver_release(gpu().open(target));
  }
  if (request.command != WorkerCommand::rewrites && !request.problem.rewrite) {
    return gpu().run(target, request, nullptr);
  }
  WorkerRequest for_this_gpu = request;
  for_this_gpu.architecture = gpu().probe().device.model.architecture();
  return gpu().run(target, request, &rewritable(for_this_gpu));
}

const RewritableKernel& Session::rewritable(const WorkerRequest& request) {
  if (const std::tuple wanted{request.plugin, request.parameters, request.architecture};
      !rewritable_ || rewritable_of_ != wanted) {
    KernelPtx ptx = plugin(request.plugin).ptx(request);
    rewritable_.emplace(std::move(ptx.text), ptx.symbol, request.architecture,
                        CubinCache{request.cache}, ptx.cubin);
    rewritable_of_ = wanted;
  }
  return *rewritable_;
}

Plugin& Session::plugin(const std::string& path) {
  try {
    std::unique_ptr<Plugin>& loaded = plugins_[path];
    if (!loaded) {
      loaded = load_plugin(path);
    }
    if (loaded->changed()) {
      throw Error("changed after the worker loaded it; add the plugin again");
    }
    return *loaded;
  } catch (const Error& error) {
    throw Error("{} {}", printable(path), error.what());
  }
}

Compiled Session::compile(const WorkerRequest& request) {
  const bool wanted = request.command == WorkerCommand::cubin;
  if (!wanted) {
    // All cores may be compiling, and the worker that times must not wait for one.
    constexpr int background = 10;
    ::setpriority(PRIO_PROCESS, 0, background);
  }
  const std::optional<Rewrite>& rewrite = request.problem.rewrite;
  const Binary binary = rewrite ? rewritable(request).compile(*rewrite)
                                : Binary{plugin(request.plugin).cubin(request)};
  return wanted ? Compiled{to_hex(binary.cubin), binary.ptx} : Compiled{};
}

const Kernel& Session::kernel(const WorkerRequest& request) {
  Plugin& source = plugin(request.plugin);
  const std::vector<KernelSpec>& specs = source.specs();
  const auto found = std::ranges::find(specs, request.kernel, &KernelSpec::name);
  if (found == specs.end()) {
    throw Error("{} has no kernel \"{}\"", printable(request.plugin), printable(request.kernel));
  }
  std::erase_if(plugins_, [&](const auto& other) {
    const bool must_go = source.holds_addresses() && other.second &&
                         other.second.get() != &source && other.second->holds_addresses();
    if (must_go && gpu_) {
      gpu_->forget_kernels();
    }
    return must_go;
  });
  source.before_context();
  if (source.should_unload()) {
    gpu().forget_kernels();
    source.unload();
  }
  return source.kernel(static_cast<std::size_t>(found - specs.begin()), request,
                       gpu().probe().device.model);
}

GpuBench& Session::gpu() {
  if (!gpu_) {
    nvml();
    gpu_ = std::make_unique<GpuBench>();
  }
  return *gpu_;
}

const std::shared_future<Nvml>& Session::nvml() {
  if (!nvml_.valid()) {
    nvml_ = std::async(std::launch::async,
                       [uuid = required_gpus().gpus.front().uuid] { return Nvml{uuid}; });
  }
  return nvml_;
}

std::vector<Device> Session::devices() {
  const GpuList list = required_gpus();
  std::vector<Device> devices;
  devices.reserve(list.gpus.size());
  for (const Gpu& gpu : list.gpus) {
    devices.push_back({.model = gpu.model,
                       .uuid = gpu.uuid,
                       .driver_version = list.driver_version,
                       .driver_release = nvml().get().driver_release()});
  }
  return devices;
}

Disturbance Session::disturbance() {
  if (gpu().is_contended()) {
    return Disturbance::other_program;
  }
  return nvml().get().throttled() ? Disturbance::throttled : Disturbance::none;
}

}  // namespace gridtune::worker
