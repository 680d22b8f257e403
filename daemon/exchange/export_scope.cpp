#include "daemon/exchange/export_scope.hpp"

#include "daemon/catalog/lookups.hpp"
#include "daemon/catalog/validation.hpp"

namespace gridtune {

ExportScope::ExportScope(const Store& store, const ExportRequest& request, const char* any_device)
    : store_(store),
      request_(request),
      where_(request.device.empty() ? any_device : " on \"" + request.device + "\"") {
  for (const std::string& name : request.kernels) {
    require_known(store, name);
  }
  const std::vector<std::string> names =
      request.kernels.empty() ? store.known_kernels() : request.kernels;
  kernels_ = {names.begin(), names.end()};
}

void ExportScope::note(const std::string& kernel, bool has_winners) {
  const std::uint64_t suspended = store_.suspended_count(kernel, request_.device);
  if (!has_winners && !request_.kernels.empty()) {
    throw suspended != 0 ? all_suspended(kernel)
                         : Error("{0} has no winners{1}; run `gridtune tune {0}`", kernel, where_);
  }
  has_winners_ = has_winners_ || has_winners;
  if (suspended != 0) {
    suspended_ += suspended;
    suspended_kernels_.push_back(kernel);
  }
}

std::vector<std::string> ExportScope::finish() const {
  if (!has_winners_) {
    throw suspended_ != 0 ? Error("all winners{} are suspended: they are {}", where_,
                                  until_checked(suspended_kernels_))
                          : Error("there are no winners{}; run `gridtune tune`", where_);
  }
  if (suspended_ == 0) {
    return {};
  }
  return {fmt::format("It leaves out {} of {}: suspended winners are {}.",
                      winners_words(suspended_), name_list(suspended_kernels_),
                      until_checked(suspended_kernels_))};
}

std::string until_checked(const std::vector<std::string>& kernels) {
  return fmt::format("not served until `gridtune check {}` has verified them",
                     kernels.size() == 1 ? kernels.front() : "KERNEL");
}

std::string winners_words(std::uint64_t count) {
  return fmt::format("{} winner{}", count, count == 1 ? "" : "s");
}

}  // namespace gridtune
