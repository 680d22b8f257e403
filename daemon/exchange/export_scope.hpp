// Chooses the kernels that an export of winners covers, and words the errors and notes for those
// that have none.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "db/store.hpp"

namespace gridtune {

class ExportScope {
 public:
  /// `any_device` follows "no winners" in an error if the request names no device. Throws if a
  /// named kernel is unknown.
  ExportScope(const Store& store, const ExportRequest& request, const char* any_device);

  [[nodiscard]] const std::set<std::string>& kernels() const { return kernels_; }
  /// Call this for each of the kernels. Throws if one that the request names has no winners.
  void note(const std::string& kernel, bool has_winners);
  /// Throws if no kernel had winners. Returns the export's notes.
  [[nodiscard]] std::vector<std::string> finish() const;

 private:
  const Store& store_;
  const ExportRequest& request_;
  std::string where_;
  std::set<std::string> kernels_;
  bool has_winners_ = false;
  std::uint64_t suspended_ = 0;
  std::vector<std::string> suspended_kernels_;
};

/// Words such as "not served until `gridtune check dot` has verified them".
std::string until_checked(const std::vector<std::string>& kernels);

/// Returns "1 winner" or "3 winners".
std::string winners_words(std::uint64_t count);

}  // namespace gridtune
