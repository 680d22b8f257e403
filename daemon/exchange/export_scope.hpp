// Which kernels an export of winners covers, and what to say of those that have none to give.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "db/store.hpp"

namespace gridtune {

class ExportScope {
 public:
  /// `where` follows "no winners" in an error. Throws if a named kernel is unknown.
  ExportScope(const Store& store, const ExportRequest& request, const char* any_device);

  [[nodiscard]] const std::set<std::string>& kernels() const { return kernels_; }
  /// For each of them in turn. Throws if one that is named has no winners.
  void note(const std::string& kernel, bool has_winners);
  /// Throws if none had any. Returns the export's notes.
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

/// "not served until `gridtune check dot` has verified them".
std::string until_checked(const std::vector<std::string>& kernels);

/// "1 winner" or "3 winners".
std::string winners_words(std::uint64_t count);

}  // namespace gridtune
