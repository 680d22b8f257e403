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

/// What the program has made that a replay could not.
struct ForeignHandles {
  std::set<std::uint64_t> textures;  ///< and surfaces
  std::set<std::uint64_t> ipc_memory;
};

/// Whatever stands in the way is thrown as an `Error` that completes "it cannot be replayed: ".
class Snapshot {
 public:
  /// Waits for the GPU. `cubin` outlives it.
  Snapshot(const LaunchCall& call, const std::string& symbol, std::string_view cubin,
           ForeignHandles foreign, std::uint64_t limit, GpuWait& wait);

  /// After the launch; waits for it.
  const Capture& finish();
  /// Of the cubin and the copies of memory, which are nearly all of a capture's file.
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
