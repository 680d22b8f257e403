// A rewritten kernel, loaded beside the function that it stands for. The worker times the same
// thing that `gridtune run` and libgridtune launch.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "client/model/keys/rewrite.hpp"

namespace gridtune {

/// Returns the cubin with the addresses that the variables of `original`, a CUfunction of the
/// current context, have. Returns no bytes if its module lacks one.
std::string with_variables_of(void* original, std::string cubin);

/// All methods are thread-safe.
class RewrittenFunction {
 public:
  /// Loads a cubin that has its variables into the current context. If it is empty, or that fails,
  /// this stands for no launch.
  RewrittenFunction(Rewrite rewrite, const std::string& cubin, const std::string& symbol);
  RewrittenFunction(const RewrittenFunction&) = delete;
  RewrittenFunction& operator=(const RewrittenFunction&) = delete;
  ~RewrittenFunction();

  [[nodiscard]] const Rewrite& rewrite() const { return rewrite_; }
  /// A CUfunction. Its arguments are the original's, and then `rewrite().last_argument(asked)`.
  [[nodiscard]] void* handle() const { return function_; }
  /// Returns nothing if this cannot stand for that launch of `original`. The folded arguments are
  /// the caller's to check.
  [[nodiscard]] std::optional<Launch> real_launch(const Launch& asked, void* original) const {
    const std::uint64_t known = prepared_.load(std::memory_order_acquire);
    const bool is_prepared = known != 0 && known >> 32U == asked.shared_bytes;
    const auto resident =
        is_prepared ? static_cast<std::uint32_t>(known) : prepare(asked, original);
    return resident != 0 ? rewrite_.real_launch(asked, resident) : std::nullopt;
  }

 private:
  /// Takes over the original's attributes. Returns how many real blocks the GPU runs at once.
  std::uint32_t prepare(const Launch& asked, void* original) const;

  Rewrite rewrite_;
  void* module_ = nullptr;
  void* function_ = nullptr;
  // The last launch's shared bytes in the upper half, and its resident blocks in the lower.
  mutable std::atomic<std::uint64_t> prepared_{0};
};

}  // namespace gridtune
