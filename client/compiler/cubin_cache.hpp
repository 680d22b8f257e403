// Compiled variants on disk, shared by all workers. Any file in it may be deleted at any time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/device_code/ptx_variables.hpp"

namespace gridtune {

struct Binary {
  std::string cubin;
  std::string symbol;
  std::optional<std::vector<std::uint32_t>> parameter_bytes;
  HostFilledVariables variables;
  std::string ptx;  ///< empty for a given cubin
};

/// Identifies a tool's build by its file's length and time.
std::string stamp_of(const std::string& tool);

class CubinCache {
 public:
  /// If `folder` is empty, nothing is cached.
  explicit CubinCache(std::string folder) : folder_(std::move(folder)) {}

  /// Returns nothing if the entry is missing or damaged.
  [[nodiscard]] std::optional<Binary> find(std::uint64_t key) const;
  /// A failure to write is ignored: it only costs the next reader a compilation.
  void keep(std::uint64_t key, const Binary& binary) const;
  /// Deletes what was used longest ago, until at most `bytes` are left.
  void trim(std::uint64_t bytes) const;

 private:
  std::string folder_;
};

}  // namespace gridtune
