// All the memory that one launch can reach, before and after it.
#pragma once

#include <deque>
#include <set>
#include <string>
#include <string_view>

#include "client/formats/capture/capture.hpp"
#include "client/inject/kernels/gpu_wait.hpp"
#include "client/inject/kernels/module_images.hpp"
#include "client/inject/record/memory_copy.hpp"

namespace gridtune::inject {

/// The program's handles that a replay could not recreate.
struct ForeignHandles {
  std::set<std::uint64_t> textures;  ///< and surfaces
  std::set<std::uint64_t> ipc_memory;
};

/// If a launch cannot be captured, the `Error`'s message completes "it cannot be replayed: ".
class Snapshot {
 public:
  struct Source {
    const std::string& symbol;
    std::string_view cubin;  ///< it must outlive the snapshot
    const KernelCode& code;
    /// Only the launches that the proof allows are to be replayed, so the kernel's reach is enough.
    bool is_for_proof = false;
    ForeignHandles foreign;
    std::uint64_t limit = 0;
    std::string store;  ///< as in `RecordSettings`
  };

  /// Waits for the GPU, and copies the memory.
  Snapshot(const LaunchCall& call, Source source, GpuWait& wait);

  /// Call this after the launch, if there is one. It waits, and copies what may have changed.
  void add_output(GpuWait& wait);
  /// The size of the code and the copies of memory, which are nearly all of a capture's file.
  [[nodiscard]] std::uint64_t bytes() const;
  /// Whether some of its copies stay on the GPU. They do so until it is destroyed.
  [[nodiscard]] bool is_held() const;
  /// Once only. It leaves no copy on the host.
  void write(const std::string& path);

 private:
  struct Part {
    AddressRange range;
    CapturedMemory memory;
    bool is_written = true;
    MemoryCopy* before = nullptr;
    MemoryCopy* after = nullptr;
  };

  void add_variables(CUmodule module, const ptx::Reach* reach);
  void follow_argument(std::uint64_t word, const ptx::ReachedArray* reached);
  /// Adds the allocation that `word` points into, or the part of it that is reached. Returns
  /// whether there is one.
  bool follow(std::uint64_t word, const ptx::ReachedArray* reached = nullptr);
  void follow_pointers_in(std::string_view bytes);
  void add(Part part);
  void copy_before(std::size_t part, bool may_hold_pointers);

  ForeignHandles foreign_;
  std::uint64_t limit_;

  Capture capture_;
  std::vector<Part> parts_;
  std::map<std::string, AddressRange> variables_;
  std::set<std::uint64_t> empty_pages_;
  std::deque<MemoryCopy> copies_;
};

}  // namespace gridtune::inject
