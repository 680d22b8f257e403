// Counts what queries do: allocations, system calls, and writes to memory that threads share. A
// lock needs such a write. This program replaces the allocator's entry points and the clock.
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <thread>

#include "tests/client/lib/library.hpp"

namespace {

thread_local long allocations = 0;
std::atomic<long> coarse_ms = 1000;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);

void* malloc(std::size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}

void* calloc(std::size_t count, std::size_t bytes) noexcept {
  ++allocations;
  return __libc_calloc(count, bytes);
}

void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  ++allocations;
  return __libc_memalign(alignment, bytes);
}

/// The real clock is still read, so that it counts if it takes a system call.
int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const auto real =
      reinterpret_cast<int (*)(clockid_t, timespec*)>(::dlsym(RTLD_NEXT, "clock_gettime"));
  const int result = real(clock, time);
  if (clock == CLOCK_MONOTONIC_COARSE) {
    *time = {coarse_ms / 1000, coarse_ms % 1000 * 1'000'000};
  }
  return result;
}
}
#pragma GCC visibility pop

namespace gridtune {
namespace {

using Action = std::function<void()>;

/// Of a traced child that runs `action`, its own start and end included. Nothing without ptrace.
std::optional<long> system_calls(const Action& action) {
  const pid_t child = ::fork();
  if (child == 0) {
    if (::ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0) {
      ::raise(SIGSTOP);
      action();
    }
    ::_exit(0);
  }
  long stops = 0;
  int status = 0;
  for (; ::waitpid(child, &status, 0) == child && WIFSTOPPED(status); ++stops) {
    ::ptrace(PTRACE_SYSCALL, child, nullptr, nullptr);
  }
  return stops != 0 ? std::optional{stops / 2} : std::nullopt;  // one on entry, one on return
}

/// Finds writes to the heap, which holds the handles, and to every library's variables, by making
/// those pages read-only.
class WriteTrap {
 public:
  WriteTrap() {
    std::ifstream maps{"/proc/self/maps"};
    for (std::string line; std::getline(maps, line);) {
      if (line.ends_with("[heap]")) {
        add(std::stoull(line, nullptr, 16),
            std::stoull(line.substr(line.find('-') + 1), nullptr, 16));
      }
    }
    ::dl_iterate_phdr(add_library, nullptr);
    std::signal(SIGSEGV, on_fault);
  }
  ~WriteTrap() {
    std::signal(SIGSEGV, SIG_DFL);
    count = 0;
  }

  /// Calls `step(0)` to `step(steps - 1)`, and returns how many of the calls wrote.
  template <class Step>
  long steps_that_write(long steps, const Step& step) const {
    long writers = 0;
    for (long i = 0; i < steps; ++i) {
      if (!armed) {
        protect(PROT_READ);
      }
      step(i);
      writers += armed ? 0 : 1;
    }
    protect(PROT_READ | PROT_WRITE);
    return writers;
  }

 private:
  static void add(std::uintptr_t start, std::uintptr_t end) {
    start -= start % ::getpagesize();
    regions.at(count++) = {reinterpret_cast<void*>(start), end - start};
  }

  static int add_library(dl_phdr_info* library, std::size_t /*size*/, void* /*data*/) {
    for (int i = 0; i < library->dlpi_phnum && *library->dlpi_name != '\0'; ++i) {
      if (const auto& segment = library->dlpi_phdr[i];
          segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) {
        const std::uintptr_t start = library->dlpi_addr + segment.p_vaddr;
        add(start, start + segment.p_memsz);
      }
    }
    return 0;
  }

  static void protect(int access) {
    for (std::size_t i = 0; i < count; ++i) {
      ::mprotect(regions[i].first, regions[i].second, access);
    }
    armed = access == PROT_READ;
  }

  static void on_fault(int /*signal*/) {
    if (!armed) {
      std::abort();
    }
    protect(PROT_READ | PROT_WRITE);
  }

  static inline std::array<std::pair<void*, std::size_t>, 64> regions;
  static inline std::size_t count = 0;
  static inline std::atomic<bool> armed = false;
};

/// Handles with one axis and with two, past the launches that they count exactly.
class QueryCost : public Library {
 protected:
  static constexpr long steps = 20'000;
  static constexpr Contract image = saxpy.work(per_thread(), per_thread());

  QueryCost() {
    const DeviceModel model{"Card", 9, 0, 100};
    const std::vector on_line{near_a_million(512), winner(100'000, {1000, 700'000}, 64)};
    const std::vector on_plane{winner({100'000, 9}, {{1, 1}, {900'000, 99}}, {32, 4}),
                               winner({200'000, 5}, {{1, 1}, {900'000, 99}}, {32, 8})};
    publish_entry({saxpy.name,
                   {{model, contract_hash(complete(saxpy)), {}, {}, on_line},
                    {model, contract_hash(complete(image)), {}, {}, on_plane}}});
    line_.emplace(open());
    plane_.emplace(open(image));
    for (int i = 0; i < 4; ++i) {
      run();
    }
  }

  /// Two queries, at sizes from 2^14 to 2^22: inside the winners' ranges, and beyond them.
  void step(long i) const {
    const long n = ((1 << 14) + (i * 7919 % (1 << 14))) << (i % 8);
    static_cast<void>(line_->query(n));
    static_cast<void>(plane_->query({n, 7}));
  }

  void run() const {
    for (long i = 0; i < steps; ++i) {
      step(i);
    }
  }

  std::optional<Handle> line_;
  std::optional<Handle> plane_;
};

TEST_F(QueryCost, NothingIsAllocated) {
  const long before = allocations;
  run();
  EXPECT_EQ(allocations, before);
  open();
  EXPECT_GT(allocations, before) << "the library's allocations are not seen";
}

TEST_F(QueryCost, TheOnlySystemCallsAreThoseOfATableCheckEvery50Ms) {
  const std::optional<long> baseline = system_calls([] {});
  if (!baseline) {
    GTEST_SKIP() << "ptrace is not allowed here";
  }
  const auto after = [&](long milliseconds) {
    return *system_calls([&] {
      coarse_ms += milliseconds;
      run();
    }) - *baseline;
  };
  EXPECT_EQ(after(49), 0);
  EXPECT_EQ(after(50), 2 * 3) << "each handle: stat, and getpid twice";
}

TEST_F(QueryCost, ThreadsOnOneHandleWriteSharedMemoryOnlyToTakeASample) {
  // They take turns, so that each write has a known author. Their stacks are not trapped.
  for (int thread = 0; thread < 8; ++thread) {
    long writers = 0;
    std::jthread{[&] {
      writers = WriteTrap{}.steps_that_write(steps, [this](long i) { step(i); });
    }}.join();
    // One query in 1,024 is a sample, which makes 39 here.
    EXPECT_GT(writers, 10) << "the library's writes are not seen";
    EXPECT_LT(writers, 80);
  }
}

}  // namespace
}  // namespace gridtune
