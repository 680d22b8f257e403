// What a program can do with the fake driver, on one thread. Device memory is the host's, and a
// kernel takes the time that its launch states.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "tests/client/lib/fake_function.hpp"

namespace fake {

/// Loads the injection library, as the driver does when it starts.
void start();
void synchronize();

enum class Memory : std::uint8_t { device, host, managed, ipc };

std::span<std::uint64_t> allocate(std::size_t bytes, Memory kind = Memory::device);
std::uint64_t make_texture();
/// Copies to the host, so far.
int downloads();

inline constexpr std::size_t gpu_bytes = std::size_t{8} << 30U;
/// Of the shareable allocations whose descriptors any process still has.
std::size_t shared_bytes();
/// All later copies within the GPU fail.
void fail_copies_on_gpu();
/// While it is set, every file system says that it has no room.
void set_disk_full(bool is_full);

/// A kernel in a module of its own. It has one parameter, of 64 bits. cuModuleLoadData returns the
/// module of the newest one.
FakeFunction& load(const std::string& name);
/// Another kernel then gets the same handle.
void reload(FakeFunction& kernel, const std::string& name);

enum class Manner : std::uint8_t { plain, cooperative, clustered, dependent, refused };

struct Run {
  unsigned grid = 16;
  unsigned block = 256;
  std::uint64_t argument = 0;
  std::uint64_t start_ns = 1000;
  std::uint64_t end_ns = 3000;
  Manner manner = Manner::plain;
  std::function<void()> effect;
};

void launch(FakeFunction& kernel, const Run& run = {});

/// Captures the launches of `body`. A graph is its own executable graph, instantiated or not.
CUgraph capture_graph(const std::function<void()>& body);
void launch_graph(CUgraph graph, int times = 1);

}  // namespace fake
