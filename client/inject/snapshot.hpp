// All the memory that one launch can reach, before and after it.
#pragma once

#include <deque>
#include <set>
#include <string>
#include <string_view>

#include "client/formats/capture/capture.hpp"
#include "client/inject/gpu_wait.hpp"
#include "client/inject/launch_call.hpp"

namespace gridtune::recorder {

/// The program's handles that a replay could not recreate.
struct ForeignHandles {
  std::set<std::uint64_t> textures;  ///< and surfaces
  std::set<std::uint64_t> ipc_memory;
};

/// If a launch cannot be captured, the `Error`'s message completes "it cannot be replayed: ".
class Snapshot {
 public:
  /// Waits for the GPU. `cubin` must outlive the snapshot.
  Snapshot(const LaunchCall& call, const std::string& symbol, std::string_view cubin,
           CapturedPtx ptx, ForeignHandles foreign, std::uint64_t limit, GpuWait& wait);

  /// Call this after the launch. It waits for the kernel, and copies the memory again.
  const Capture& finish();
  /// The size of the cubin and the copies of memory, which are nearly all of a capture's file.
  [[nodiscard]] std::uint64_t bytes() const;

 private:
  void add_variables(CUmodule module);
  void follow_arguments();
  /// Adds the allocation that `word` points into, if there is one. Returns whether there is.
  bool follow(std::uint64_t word);
  void follow_pointers_in(std::string_view bytes);
  void add(CapturedMemory memory, std::uint64_t bytes);
  std::string_view download(std::uint64_t address, std::uint64_t bytes);

  ForeignHandles foreign_;
  std::uint64_t limit_;
  GpuWait& wait_;
  std::uint64_t total_ = 0;
  Capture capture_;
  std::vector<AddressRange> ranges_;  // of the capture's memory, which is read later
  std::set<std::uint64_t> empty_pages_;
  std::deque<std::string> copies_;
};

}  // namespace gridtune::recorder
