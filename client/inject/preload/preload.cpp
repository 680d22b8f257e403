// Stands between a program and the driver, however the program finds that: by linking to it, by
// dlsym, or by cuGetProcAddress. Every other function, and every other library, is left alone.
#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstring>
#include <string_view>
#include <utility>

#include "client/inject/preload/driver_call.hpp"

// The functions that are intercepted, by the names that the driver exports.
#define GRIDTUNE_INTERCEPTED(X)                            \
  X(cuLaunchKernel, launch)                                \
  X(cuLaunchKernel_ptsz, launch)                           \
  X(cuLaunchKernelEx, extended_launch)                     \
  X(cuLaunchKernelEx_ptsz, extended_launch)                \
  X(cuModuleLoadData, load_module)                         \
  X(cuModuleLoadDataEx, load_module)                       \
  X(cuModuleLoadFatBinary, load_module)                    \
  X(cuModuleLoad, read_module)                             \
  X(cuLibraryLoadData, load_library)                       \
  X(cuLibraryLoadFromFile, read_library)                   \
  X(cuModuleUnload, unload)                                \
  X(cuLibraryUnload, unload)                               \
  X(cuCtxDestroy, end_context)                             \
  X(cuCtxDestroy_v2, end_context)                          \
  X(cuCtxDetach, end_context)                              \
  X(cuGreenCtxDestroy, end_context)                        \
  X(cuDevicePrimaryCtxRelease, end_context)                \
  X(cuDevicePrimaryCtxRelease_v2, end_context)             \
  X(cuDevicePrimaryCtxReset, end_context)                  \
  X(cuDevicePrimaryCtxReset_v2, end_context)               \
  X(cuGraphInstantiate, instantiate_graph)                 \
  X(cuGraphInstantiate_v2, instantiate_graph)              \
  X(cuGraphInstantiateWithFlags, instantiate_graph)        \
  X(cuGraphInstantiateWithParams, instantiate_graph)       \
  X(cuGraphInstantiateWithParams_ptsz, instantiate_graph)  \
  X(cuStreamBeginCapture, begin_graph_capture)             \
  X(cuStreamBeginCapture_ptsz, begin_graph_capture)        \
  X(cuStreamBeginCapture_v2, begin_graph_capture)          \
  X(cuStreamBeginCapture_v2_ptsz, begin_graph_capture)     \
  X(cuStreamBeginCaptureToGraph, begin_graph_capture)      \
  X(cuStreamBeginCaptureToGraph_ptsz, begin_graph_capture) \
  X(cuStreamEndCapture, end_graph_capture)                 \
  X(cuStreamEndCapture_ptsz, end_graph_capture)            \
  X(cuGetProcAddress, get_address)                         \
  X(cuGetProcAddress_v2, get_address)

#define GRIDTUNE_PARAMETERS \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k
#define GRIDTUNE_ARGUMENTS {a, b, c, d, e, f, g, h, i, j, k}

namespace gridtune::inject {
namespace {

using Dlsym = void* (*)(void*, const char*);

/// Every C library has dlsym in the version that it began with on this processor.
#if defined(__x86_64__)
constexpr const char* dlsym_version = "GLIBC_2.2.5";
#else
constexpr const char* dlsym_version = "GLIBC_2.17";
#endif

// Values of cuda.h, which the driver's ABI fixes.
constexpr int not_found = 500;
constexpr Word per_thread_flag = 2;

/// Asked for this version or a later one, the driver may return a function with other parameters.
constexpr int first_unknown_version = 14000;

struct Intercepted {
  const char* name;
  Api api;
};

#define GRIDTUNE_ENTRY(name, api) Intercepted{#name, Api::api},
constexpr std::array intercepted{GRIDTUNE_INTERCEPTED(GRIDTUNE_ENTRY)};

const Intercepted* intercepted_as(const char* name) {
  for (const Intercepted& each : intercepted) {
    if (name != nullptr && name[0] == 'c' && std::strcmp(name, each.name) == 0) {
      return &each;
    }
  }
  return nullptr;
}

/// A guarded static could deadlock against the loader's lock. Two threads find the same.
template <class T, class Find>
T found_once(std::atomic<T>& cached, Find find) {
  T found = cached.load(std::memory_order_acquire);
  if (found == nullptr) {
    found = reinterpret_cast<T>(find());
    cached.store(found, std::memory_order_release);
  }
  return found;
}

Dlsym libc_dlsym() {
  static std::atomic<Dlsym> cached;
  return found_once(cached, [] { return ::dlvsym(RTLD_NEXT, "dlsym", dlsym_version); });
}

/// It may be another tool's.
Dlsym next_dlsym() {
  static std::atomic<Dlsym> cached;
  return found_once(cached, [] { return libc_dlsym()(RTLD_NEXT, "dlsym"); });
}

/// What a call by name would have reached. A plugin's own driver is in no scope of this library's.
void* next_named(const char* name) {
  if (void* const next = libc_dlsym()(RTLD_NEXT, name)) {
    return next;
  }
  void* const driver = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return driver != nullptr ? libc_dlsym()(driver, name) : nullptr;
}

int forward(const DriverCall& call) { return call.forward(); }

/// It lies beside this one. To a tool that wraps dlopen, "$ORIGIN" would be its own folder.
[[gnu::noinline]] void* open_injected_library() {
  constexpr std::string_view name = "/libgridtune-inject.so";
  std::array<char, PATH_MAX + name.size()> path{};
  Dl_info ignored{};
  void* self = nullptr;
  if (::dladdr1(&intercepted, &ignored, &self, RTLD_DL_LINKMAP) == 0 ||
      ::dlinfo(self, RTLD_DI_ORIGIN, path.data()) != 0) {
    return nullptr;
  }
  std::memcpy(path.data() + std::strlen(path.data()), name.data(), name.size());
  return ::dlopen(path.data(), RTLD_NOW);
}

Intercept injected() {
  static std::atomic<Intercept> cached;
  return found_once(cached, [] {
    const int programs_errno = errno;
    void* const library = open_injected_library();
    void* const entry = library != nullptr ? libc_dlsym()(library, intercept_symbol) : nullptr;
    ::dlerror();
    errno = programs_errno;
    return entry != nullptr ? reinterpret_cast<Intercept>(entry) : forward;
  });
}

void* hook_for(void* function, Api api, bool per_thread_stream);

/// Another interposer may pass a call through here twice, and gridtune makes calls of its own.
[[gnu::tls_model("initial-exec")]] thread_local bool is_intercepting = false;

int handle(const DriverCall& call) {
  if (call.api == Api::get_address) {
    const int result = call.forward();
    const Intercepted* known = result == 0 ? intercepted_as(call.pointer<char>(0)) : nullptr;
    // An unload or the end of a context is never missed, since a handle may then be used again.
    if (known != nullptr &&
        (static_cast<int>(call.words[2]) < first_unknown_version || known->api == Api::unload ||
         known->api == Api::end_context || known->api == Api::get_address)) {
      void*& function = *call.pointer<void*>(1);
      function = hook_for(function, known->api, (call.words[3] & per_thread_flag) != 0);
    }
    return result;
  }
  if (std::exchange(is_intercepting, true)) {
    return call.forward();
  }
  const int result = injected()(call);
  is_intercepting = false;
  return result;
}

/// Each address that a lookup returns gets a hook of its own, which leads back to it.
struct Slot {
  std::atomic<void*> next;
  std::atomic<bool> is_ready;
  Api api;
  bool per_thread_stream;
};
std::array<Slot, 128> slots;

template <std::size_t index>
int slot_hook(GRIDTUNE_PARAMETERS) {
  const Slot& slot = slots[index];
  return handle({slot.api, slot.per_thread_stream,
                 reinterpret_cast<DriverFunction>(slot.next.load(std::memory_order_relaxed)),
                 GRIDTUNE_ARGUMENTS});
}

constexpr auto slot_hooks = []<std::size_t... index>(std::index_sequence<index...>) {
  return std::array<DriverFunction, sizeof...(index)>{slot_hook<index>...};
}(std::make_index_sequence<slots.size()>{});

bool is_own(void* function) {
  Dl_info found{};
  Dl_info own{};
  return ::dladdr(function, &found) != 0 && ::dladdr(&slots, &own) != 0 &&
         found.dli_fbase == own.dli_fbase;
}

void* hook_for(void* function, Api api, bool per_thread_stream) {
  for (std::size_t i = 0; i < slots.size() && function != nullptr; ++i) {
    Slot& slot = slots[i];
    void* const hook = reinterpret_cast<void*>(slot_hooks[i]);
    void* held = nullptr;
    if (slot.next.compare_exchange_strong(held, function)) {
      slot.api = api;
      slot.per_thread_stream = per_thread_stream;
      slot.is_ready = true;
      return hook;
    }
    if (function == hook || (held == function && slot.is_ready && slot.api == api &&
                             slot.per_thread_stream == per_thread_stream)) {
      return hook;
    }
  }
  return function;
}

bool names_per_thread_stream(const char* name) { return std::strstr(name, "_ptsz") != nullptr; }

void* hooking_dlsym(void* library, const char* name) {
  void* const found = next_dlsym()(library, name);
  if (is_own(found)) {
    if (next_named(name) != nullptr) {
      return found;
    }
    libc_dlsym()(RTLD_NEXT, name);  // It fails, and so leaves a message for dlerror.
    return nullptr;
  }
  return hook_for(found, intercepted_as(name)->api, names_per_thread_stream(name));
}

int call_by_name(const char* name, std::atomic<DriverFunction>& next, DriverCall call) {
  call.next = found_once(next, [name] { return next_named(name); });
  return call.next != nullptr ? handle(call) : not_found;
}

}  // namespace

#define GRIDTUNE_EXPORT(name, api)                                                                \
  extern "C" [[gnu::visibility("default")]] int name(GRIDTUNE_PARAMETERS) {                       \
    static std::atomic<DriverFunction> next;                                                      \
    return call_by_name(#name, next,                                                              \
                        {Api::api, names_per_thread_stream(#name), nullptr, GRIDTUNE_ARGUMENTS}); \
  }
GRIDTUNE_INTERCEPTED(GRIDTUNE_EXPORT)

/// AddressSanitizer ends a program that has another library before its own, lest that hides the
/// functions that it checks. This one hides none. A program's own options come before these.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

/// Returns the function that a call of dlsym is to go on in.
extern "C" [[gnu::used]] Dlsym gridtune_choose_dlsym(void* library, const char* name) {
  return library != RTLD_NEXT && intercepted_as(name) != nullptr ? hooking_dlsym : next_dlsym();
}

}  // namespace gridtune::inject

// dlsym takes the meaning of RTLD_NEXT and RTLD_DEFAULT from its return address, so this one jumps
// to the next and does not call it.
#if defined(__x86_64__)
asm(R"(.pushsection .text; .globl dlsym; .type dlsym, @function
dlsym:
  endbr64
  push %rdi; push %rsi; sub $8, %rsp
  call gridtune_choose_dlsym
  add $8, %rsp; pop %rsi; pop %rdi
  jmp *%rax
.size dlsym, . - dlsym; .popsection)");
#elif defined(__aarch64__)
asm(R"(.pushsection .text; .balign 4; .globl dlsym; .type dlsym, %function
dlsym:
  hint #34
  stp x0, x1, [sp, #-32]!; str x30, [sp, #16]
  bl gridtune_choose_dlsym
  mov x16, x0
  ldr x30, [sp, #16]; ldp x0, x1, [sp], #32
  br x16
.size dlsym, . - dlsym; .popsection)");
#else
#error "the CUDA driver runs on x86-64 and AArch64"
#endif
