// Memory at an address belongs to the device whose number is in the address's upper half.
#include "tests/client/lib/fake_streams.hpp"

#include <algorithm>
#include <cstddef>
#include <set>
#include <vector>

namespace {

using Handle = std::uintptr_t;

constexpr Handle legacy = 1;
constexpr int capture_error = 900;

/// What new work on a stream, or after an event, follows.
struct Past {
  std::set<int> work;
  bool captured = false;
};

struct Stream {
  bool non_blocking = false;
  Past past;
};

struct Work {
  Handle stream;
  Past past;
};

std::vector<Stream> streams(3);
std::vector<Work> all_work;
std::set<int> finished;  // that the host has waited for
Handle capture_origin = 0;
bool capture_is_valid = false;
int live_events = 0;

int break_capture() {
  capture_is_valid = false;
  return capture_error;
}

void include(Past& past, const std::set<int>& work) { past.work.insert(work.begin(), work.end()); }

/// The stream's past, with what the legacy stream and the blocking ones owe each other.
Past& enter(Handle handle) {
  handle = std::max(handle, legacy);
  Stream& own = streams.at(handle);
  for (Handle other = legacy; other < streams.size(); ++other) {
    if ((handle == legacy || other == legacy) && other != handle && !own.non_blocking &&
        !streams[other].non_blocking && !own.past.captured) {
      include(own.past, streams[other].past.work);
      capture_is_valid = capture_is_valid && !streams[other].past.captured;
    }
  }
  include(own.past, finished);
  return own.past;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names
extern "C" {

Handle fake_create_stream(int non_blocking) {
  streams.push_back({non_blocking != 0});
  return streams.size() - 1;
}

int fake_add_work(Handle stream) {
  Past& past = enter(stream);
  all_work.push_back({std::max(stream, legacy), past});
  past.work.insert(fake_last_work());
  return fake_last_work();
}

int fake_last_work() { return static_cast<int>(all_work.size()) - 1; }
Handle fake_stream_of(int work) { return all_work.at(work).stream; }
int fake_follows(int later, int earlier) { return all_work.at(later).past.work.contains(earlier); }
int fake_is_captured(int work) { return all_work.at(work).past.captured; }
int fake_live_events() { return live_events; }

void fake_begin_capture(Handle stream) {
  capture_origin = stream;
  capture_is_valid = streams.at(stream).past.captured = true;
}

int fake_end_capture() {
  const std::set<int>& joined = streams.at(capture_origin).past.work;
  for (Stream& stream : streams) {
    if (stream.past.captured) {
      capture_is_valid = capture_is_valid && std::ranges::all_of(stream.past.work, [&](int work) {
                           return !all_work[work].past.captured || joined.contains(work);
                         });
      stream.past.captured = false;
    }
  }
  return capture_is_valid;
}

int cuStreamIsCapturing(Handle stream, int* status) {
  *status = streams.at(stream).past.captured;
  return 0;
}

int cuStreamGetFlags(Handle stream, unsigned* flags) {
  *flags = streams.at(stream).non_blocking;
  return streams[stream].past.captured ? break_capture() : 0;
}

int cuStreamSynchronize(Handle stream) {
  finished = enter(stream).work;
  return 0;
}

int cuCtxSynchronize() {
  for (int work = 0; work <= fake_last_work(); ++work) {
    finished.insert(work);
  }
  return 0;
}

int cuEventCreate(Past** event, unsigned /*flags*/) {
  *event = new Past;
  ++live_events;
  return 0;
}

int cuEventDestroy_v2(const Past* event) {
  delete event;
  --live_events;
  return 0;
}

int cuEventRecord(Past* event, Handle stream) {
  *event = enter(stream);
  return 0;
}

int cuStreamWaitEvent(Handle stream, const Past* event, unsigned /*flags*/) {
  Past& past = enter(stream);
  if (event->captured ? stream <= legacy : past.captured) {
    return break_capture();
  }
  include(past, event->work);
  past.captured = event->captured;
  return 0;
}

int cuLaunchKernel(void* /*function*/, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned /*shared_bytes*/, Handle stream, void** /*arguments*/,
                   void** /*extra*/) {
  fake_add_work(stream);
  return 0;
}

int cuMemcpyHtoDAsync_v2(std::uint64_t /*to*/, const void* /*from*/, std::size_t, Handle stream) {
  fake_add_work(stream);
  return 0;
}

int cuPointerGetAttributes(unsigned count, const int* which, int** values, std::uint64_t address) {
  constexpr int memory_type = 2;
  constexpr int device_memory = 2;
  constexpr int device_ordinal = 9;
  for (unsigned i = 0; i < count; ++i) {
    const int ordinal = which[i] == device_ordinal ? static_cast<int>(address >> 32U) : 0;
    *values[i] = which[i] == memory_type ? device_memory : ordinal;
  }
  return 0;
}

int cuCtxGetCurrent(void** context) {
  *context = &streams;
  return 0;
}

int cuModuleLoadData(void** module, const void* /*cubin*/) {
  *module = &streams;
  return 0;
}

int cuModuleGetFunction(void** function, void* module, const char* /*name*/) {
  *function = module;
  return 0;
}

int cuModuleGetGlobal_v2(std::uint64_t* address, std::size_t* bytes, void* /*module*/,
                         const char* /*name*/) {
  *address = 4096;
  *bytes = 4;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
