#include "session.hpp"

#include <algorithm>

#include "text.hpp"

namespace gridtune::worker {

Reply Session::answer(const WorkerRequest& request) {
  if (request.command == WorkerCommand::inspect) {
    return plugin(request.plugin).specs();
  }
  if (request.command == WorkerCommand::probe) {
    return gpu().probe();
  }
  const PluginKernel target = kernel(request);
  const Problem& problem = request.problem;
  switch (request.command) {
    case WorkerCommand::prepare:
      return gpu().prepare(target, problem);
    case WorkerCommand::screen:
      return gpu().screen(target, problem, request.launches, request.warm_ups, request.rounds);
    case WorkerCommand::burst:
      return gpu().burst(target, problem, request.bursts, request.rounds);
    case WorkerCommand::verify:
      return gpu().verify(target, problem, request.launches);
    case WorkerCommand::count:
      return gpu().count(target, problem, request.launches);
    default:
      return gpu().open(target);
  }
}

const PluginLibrary& Session::plugin(const std::string& path) {
  try {
    // The loader would search its own folders for any other path.
    if (!path.starts_with('/')) {
      throw Error("is not an absolute path");
    }
    const PluginLibrary& library = plugins_.try_emplace(path, path).first->second;
    if (library.changed()) {
      throw Error("changed after the worker loaded it; add the plugin again");
    }
    return library;
  } catch (const Error& error) {
    throw Error("{} {}", printable(path), error.what());
  }
}

PluginKernel Session::kernel(const WorkerRequest& request) {
  const PluginLibrary& library = plugin(request.plugin);
  const std::vector<KernelSpec>& specs = library.specs();
  const auto found = std::ranges::find(specs, request.kernel, &KernelSpec::name);
  if (found == specs.end()) {
    throw Error("{} has no kernel \"{}\"", printable(request.plugin), printable(request.kernel));
  }
  return {&library.abi(), library.abi().kernels[found - specs.begin()], &*found};
}

GpuBench& Session::gpu() {
  if (!gpu_) {
    gpu_ = std::make_unique<GpuBench>();
  }
  return *gpu_;
}

}  // namespace gridtune::worker
