// A program for `gridtune run` to serve. Each argument is one step, such as "load bounds.ptx
// strided" or "launch 32 32 1000 0". A driver's call that fails prints "error N".
#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <map>
#include <sstream>
#include <thread>
#include <vector>

#include "client/cuda/driver_api.hpp"
#include "tests/client/inject/serving_driver.hpp"

#pragma weak cuLaunchKernel

#define FOUND(name) reinterpret_cast<decltype(name)*>(find(GRIDTUNE_QUOTED(name)))
#define CALL(name, ...) check(FOUND(name)(__VA_ARGS__))

namespace {

using Step = std::istringstream;

void* driver = nullptr;
std::string way = "dlsym";
int version = 0;
std::vector<std::pair<CUmodule, CUfunction>> loaded;
std::pair<CUmodule, CUfunction> current;
CUstream stream = nullptr;
std::array<volatile std::sig_atomic_t, 2> signals{};

template <class T = unsigned>
T next(Step& step) {
  T value{};
  step >> value;
  return value;
}

void check(CUresult result) {
  if (result != CUDA_SUCCESS) {
    std::printf("error %d\n", result);
  }
}

void* find(const std::string& name) {
  if (way == "address" || way == "per_thread") {
    void* found = nullptr;
    reinterpret_cast<decltype(cuGetProcAddress)*>(::dlsym(driver, "cuGetProcAddress_v2"))(
        name.c_str(), &found, version, way == "per_thread" ? 2 : 0, nullptr);
    return found;
  }
  if (name == "cuLaunchKernel" && way == "symbol") {
    // A program that is not linked to the driver looks where a plugin's call by name would.
    auto* const linked = reinterpret_cast<void*>(cuLaunchKernel);
    return linked != nullptr ? linked : ::dlsym(RTLD_DEFAULT, "cuLaunchKernel");
  }
  if (name == "cuLaunchKernel" && way == "ptsz") {
    return ::dlsym(driver, "cuLaunchKernel_ptsz");
  }
  return ::dlsym(driver, name.c_str());
}

ServingDriver& settings() {
  return *static_cast<ServingDriver*>(::dlsym(driver, "serving_driver"));
}

/// "FILE KERNEL", and then "library", "file" or nothing.
void load(Step& step) {
  const auto path = next<std::string>(step);
  const auto kernel = next<std::string>(step);
  const auto kind = next<std::string>(step);
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  if (CUlibrary library = nullptr; kind == "library") {
    CALL(cuLibraryLoadData, &library, text.str().c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    CALL(cuLibraryGetKernel, reinterpret_cast<CUkernel*>(&current.second), library, kernel.c_str());
  } else {
    kind == "file" ? CALL(cuModuleLoad, &current.first, path.c_str())
                   : CALL(cuModuleLoadData, &current.first, text.str().c_str());
    CALL(cuModuleGetFunction, &current.second, current.first, kernel.c_str());
  }
  loaded.push_back(current);
}

/// "GRID BLOCK INT INT", and then a manner with its number.
void launch(Step& step) {
  const unsigned grid = next(step);
  const unsigned block = next(step);
  struct {
    void* pointer;
    int first;
    int second;
  } packed{nullptr, next<int>(step), next<int>(step)};
  const auto manner = next<std::string>(step);
  const unsigned number = next(step);
  std::size_t size = sizeof packed;
  std::array<void*, 3> pointers{&packed, &packed.first, &packed.second};
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE,
                             &size, CU_LAUNCH_PARAM_END};
  if (manner == "attribute" || manner == "no_config") {
    CUlaunchAttribute attribute{.id = CUlaunchAttributeID(number), .value{.clusterDim{2, 1, 1}}};
    const CUlaunchConfig config{grid, 1, 1, block, 1, 1, 0, stream, &attribute, 1};
    CALL(cuLaunchKernelEx, manner == "attribute" ? &config : nullptr, current.second,
         pointers.data(), nullptr);
    return;
  }
  const auto once = [&, function = FOUND(cuLaunchKernel), is_packed = manner == "packed",
                     handle = manner == "no_function" ? nullptr : current.second,
                     given =
                         manner == "packed" || manner == "no_arguments" ? nullptr : &pointers[0],
                     shared_bytes = manner == "shared" ? number : 0] {
    check(function(handle, grid, 1, 1, block, 1, 1, shared_bytes, stream, given,
                   is_packed ? extra.data() : nullptr));
  };
  // "times" repeats it, "timed" does so without printing, and "..._varying" changes an int each
  // time.
  const bool is_timed = manner.starts_with("timed");
  const int varies = manner.ends_with("_varying") ? 1 : 0;
  const unsigned count = manner.starts_with("time") ? number : 1;
  settings().prints = !is_timed;
  const auto start = std::chrono::steady_clock::now();
  for (unsigned i = 0; i < count; ++i) {
    once();
    packed.first ^= varies;
  }
  if (is_timed) {
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    std::printf("%.1f ns a launch\n", time.count() / number);
  }
}

/// Ends the capture, and launches its graph before and after an update of its first node.
void run_graph(Step& /*step*/) {
  CALL(cuStreamEndCapture, nullptr, nullptr);
  CUgraphExec graph = nullptr;
  std::array<CUgraphNode, 4> nodes{};
  std::size_t count = nodes.size();
  CUDA_KERNEL_NODE_PARAMS first{};
  CALL(cuGraphInstantiateWithFlags, &graph, nullptr, 0);
  CALL(cuGraphGetNodes, nullptr, nodes.data(), &count);
  way = "dlsym";
  CALL(cuGraphKernelNodeGetParams, nodes[0], &first);
  std::printf("node %u %u\n", first.gridDimX, first.blockDimX);
  CALL(cuGraphLaunch, graph, nullptr);
  ++first.gridDimX;
  CALL(cuGraphExecKernelNodeSetParams, graph, nodes[0], &first);
  CALL(cuGraphLaunch, graph, nullptr);
}

/// Prints which library a lookup leads to, or that dlerror has a message.
void look_up(Step& step) {
  const auto name = next<std::string>(step);
  void* const found =
      next<std::string>(step) == "anywhere" ? ::dlsym(RTLD_DEFAULT, name.c_str()) : find(name);
  const char* const error = ::dlerror();
  Dl_info library{.dli_fname = error != nullptr ? "/no library" : "/no error"};
  if (found != nullptr) {
    ::dladdr(found, &library);
  }
  const std::string path = library.dli_fname;
  std::puts(path.substr(path.rfind('/') + 1).c_str());
}

/// Sends SIGALRM to the group, and then SIGUSR2 to the parent alone, which takes them in order.
void count_signals(Step& /*step*/) {
  for (const int signal : {SIGALRM, SIGUSR2}) {
    std::signal(signal, [](int got) {
      volatile std::sig_atomic_t& count = signals[got == SIGALRM ? 0 : 1];
      count = count + 1;
    });
  }
  ::kill(::getppid(), SIGSTOP);  // A second SIGALRM would merge with one that is still pending.
  ::kill(0, SIGALRM);
  ::kill(::getppid(), SIGCONT);
  ::kill(::getppid(), SIGUSR2);
  while (signals[1] == 0) {
    std::this_thread::yield();
  }
  std::printf("got %d and %d\n", signals[0], signals[1]);
}

void on_thread(Step& step) {
  std::thread{[&step] { launch(step); }}.join();
}

const std::map<std::string, void (*)(Step&)> steps{
    {"way",
     [](Step& step) {
       step >> way;
       version = next<int>(step);
     }},
    {"load", load},
    {"use", [](Step& step) { current = loaded.at(next(step)); }},
    {"unload", [](Step&) { CALL(cuModuleUnload, current.first); }},
    {"reset", [](Step&) { CALL(cuDevicePrimaryCtxReset, 0); }},
    {"device",
     [](Step& step) { reinterpret_cast<void (*)(int)>(find("fake_set_device"))(next<int>(step)); }},
    {"stream", [](Step&) { stream = CU_STREAM_PER_THREAD; }},
    {"launch", launch},
    {"thread", on_thread},
    {"meanwhile",
     [](Step& step) {
       settings().meanwhile = [text = step.str()] {
         Step later{text.substr(text.find(' '))};
         on_thread(later);
       };
     }},
    {"capture", [](Step&) { CALL(cuStreamBeginCapture, nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL); }},
    {"spin", [](Step&) { settings().is_spinning = true; }},
    {"release", [](Step&) { settings().is_spinning = false; }},
    {"graph", run_graph},
    {"slow", [](Step& step) { step >> settings().slow_block; }},
    {"refuse", [](Step& step) { step >> settings().refused_block; }},
    {"events", [](Step&) { std::printf("%d events\n", settings().events); }},
    {"find", look_up},
    {"signals", count_signals}};

}  // namespace

/// After "lead", the other arguments are a command to run as the leader of a new process group.
int main(int count, char** words) {
  if (std::string{words[1]} == "lead") {
    return ::setpgid(0, 0) == 0 ? ::execv(words[2], words + 2) : 1;
  }
  ::alarm(60);  // A deadlock is to fail its test.
  driver = std::string{words[1]} != "find cuLaunchKernel anywhere"
               ? ::dlopen("libcuda.so.1", RTLD_LAZY)
               : nullptr;
  for (int i = 1; i < count; ++i) {
    Step step{words[i]};
    steps.at(next<std::string>(step))(step);
  }
}
