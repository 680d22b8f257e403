// The application's kernel and device, and whether a table's winners were tuned for them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <gridtune/gridtune.hpp>
#include <gridtune/rules.hpp>

#include "table.hpp"

namespace gridtune::client {

struct Application {
  std::string kernel;
  Contract contract;  ///< completed
  std::string fingerprint;
  std::optional<DeviceModel> device;
  std::optional<FunctionInfo> function;
  Limits limits;
  Policy fallback;  ///< the default policy
};

/// Asks the driver for what the options leave open, and opts the function in to large shared
/// memory. Throws `Exception` for an impossible contract or a bad option.
Application describe_application(const gridtune_contract& contract,
                                 const gridtune_options& options);

/// Begins the reason of a kernel that has winners, but is not the one that they were tuned for.
inline constexpr std::string_view mismatch_prefix = "it differs from the kernel that was tuned: ";

struct Match {
  const TableSection* section = nullptr;
  std::string reason;  ///< why there is none
};

Match match_section(const Application& application, const TableEntry& entry);

}  // namespace gridtune::client
