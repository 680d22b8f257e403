// The application's kernel and device, and whether a table's winners were tuned for them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <gridtune/gridtune.hpp>
#include <gridtune/rules.hpp>

#include "client/formats/table/table.hpp"
#include "client/lib/served_variant.hpp"

namespace gridtune::client {

struct Application {
  std::string kernel;
  Contract contract;  ///< completed
  std::string fingerprint;
  std::optional<DeviceModel> device;
  std::optional<FunctionInfo> function;
  Limits limits;
  Policy fallback;  ///< the default policy
  std::uint32_t device_shared_bytes = Limits{}.max_shared_bytes;
  /// Set if the caller launches served code: a kernel that was opened by name, or `gridtune run`.
  std::string code_hash;
  std::shared_ptr<const ServedVariant> default_variant;  ///< only for the former
};

/// Asks the driver for what the options leave open, and opts the function in to large shared
/// memory. Throws `Exception` for an impossible contract or a bad option.
Application describe_application(const gridtune_contract& contract,
                                 const gridtune_options& options);

/// Describes a manifest's kernel, whose contract and code are in a table. Throws if no table has
/// it.
Application describe_by_name(const std::string& name, const gridtune_options& options);

/// Completes the variant's contract. Returns null if the entry lacks its cubin, or if the contract
/// is impossible.
std::shared_ptr<const ServedVariant> usable_variant(TableVariant variant, const TableEntry& entry);

/// Begins the reason of a kernel that has winners, but is not the one that they were tuned for.
inline constexpr std::string_view mismatch_prefix = "it differs from the kernel that was tuned: ";

struct Match {
  const TableSection* section = nullptr;
  std::string reason;  ///< why there is no section
};

Match match_section(const Application& application, const TableEntry& entry);

}  // namespace gridtune::client
