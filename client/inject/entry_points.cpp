// Where the preloaded library and the driver come in. Nothing here may throw, or change what the
// program computes.
#include <cerrno>
#include <cstdlib>

#include "client/formats/capture/survey_log.hpp"
#include "client/inject/kernels/own_calls.hpp"
#include "client/inject/record/recorder.hpp"
#include "client/inject/serve/server.hpp"

namespace gridtune::inject {
namespace {

/// It is never destroyed: the driver is called until the process ends.
struct Injection {
  const char* const folder = std::getenv(survey_folder_variable);  ///< null unless it is recorded
  ModuleImages images;
  std::atomic<Watcher*> recorder{nullptr};
  Server server{images, recorder};
  /// `gridtune record` times the program's own launches.
  const bool serves = server.is_active() && (folder == nullptr || read_settings(folder).serves);
};

/// Null if gridtune cannot start, as in a program that has outlived its recording.
Injection* const injection = []() -> Injection* {
  try {
    auto* const made = new Injection;
    std::atexit([] { injection->server.report_demand(); });
    return made;
  } catch (const std::exception&) {
    return nullptr;
  }
}();

void after_instantiating(Injection& self, CUgraphExec made, CUgraph from) {
  std::vector<GraphKernel> kernels = kernels_of(from);
  if (self.serves) {
    self.server.serve_graph(made, kernels);
  }
  if (Watcher* recorder = self.recorder) {
    recorder->instantiated(made, kernels);
  }
}

/// A call that loads code has the parameters of cuModuleLoadData first, and one that instantiates
/// a graph has those of cuGraphInstantiateWithFlags.
void after_success(Injection& self, const DriverCall& call) {
  const bool is_library = call.api == Api::load_library || call.api == Api::read_library;
  if (call.api == Api::instantiate_graph) {
    after_instantiating(self, *call.pointer<CUgraphExec>(0), call.pointer<CUgraph_st>(1));
  } else if (call.api == Api::load_module || call.api == Api::load_library) {
    self.images.note_image(*call.pointer<void*>(0), is_library, call.pointer<void>(1));
  } else if (call.api == Api::read_module || call.api == Api::read_library) {
    self.images.forget(*call.pointer<void*>(0));
    self.images.note_file(*call.pointer<void*>(0), is_library, call.pointer<char>(1));
  }
}

template <class Work>
void unnoticed(Work work) noexcept {
  const int programs_errno = errno;
  try {
    work();
    // NOLINTNEXTLINE(bugprone-empty-catch): those launches stay as they are.
  } catch (const std::exception&) {
  }
  errno = programs_errno;
}

int intercept(Injection& self, const DriverCall& call) {
  if (call.api <= Api::extended_launch) [[likely]] {
    return self.serves ? self.server.launch(call) : call.forward();
  }
  if (call.api == Api::begin_graph_capture || call.api == Api::end_graph_capture) {
    return self.server.forward_capture(call);
  }
  if ((!self.serves && self.folder == nullptr) || is_loading_a_rewrite) {
    return call.forward();
  }
  if (call.api == Api::unload) {
    self.images.forget(call.pointer<void>(0));
  }
  // Another thread may get a freed handle before this one is back from the driver.
  if (call.api == Api::unload || call.api == Api::end_context) {
    self.server.forget_handles();
  }
  const int result = call.forward();
  if (call.api != Api::instantiate_graph) {
    self.server.forget_handles();
  }
  if (result == CUDA_SUCCESS) {
    unnoticed([&] { after_success(self, call); });
  }
  return result;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int gridtune_intercept(const DriverCall& call) {
  return injection != nullptr ? intercept(*injection, call) : call.forward();
}

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  if (injection != nullptr && injection->folder != nullptr && injection->recorder == nullptr) {
    unnoticed([] { injection->recorder = &start_recorder(injection->folder, injection->images); });
  }
  return 1;
}

}  // namespace gridtune::inject
