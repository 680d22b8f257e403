// The table: the immutable file of winners that clients read. See docs/internals/table.md.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "client/model/keys/bytes.hpp"
#include "client/model/keys/identity.hpp"
#include "client/model/keys/rewrite.hpp"

namespace gridtune {

inline constexpr std::uint32_t table_version = 1;

/// Where ranges overlap, a pinned winner is served, or else the one whose size is nearest by ratio.
struct TableWinner {
  Size size;
  SizeRange range;
  Policy policy;
  bool pinned = false;
  std::uint32_t variant = 0;  ///< an index into its section's, if that has any
  double speed_up = 1;        ///< only in a proved section: over the recorded launch
  /// Only for the configurations of a call: as in `Result`, and a number that rises with each
  /// winner that is stored.
  std::uint64_t list_hash = 0;
  std::uint64_t build_hash = 0;
  std::uint64_t serial = 0;
  std::vector<RewrittenWinner> rewritten;  ///< as in `Result`

  bool operator==(const TableWinner&) const = default;
};

/// A manifest's kernel, compiled with one value for each parameter.
struct TableVariant {
  Contract contract;
  std::vector<std::pair<std::string, std::string>>
      parameters;      ///< names, and values as source code
  std::string module;  ///< the hash of its cubin
  FunctionInfo function;
  std::vector<ArgumentType> arguments;

  /// Within one version of a kernel, the parameters decide the other fields.
  bool operator==(const TableVariant& other) const {
    return parameters == other.parameters && module == other.module;
  }
};

/// One kernel's winners on one device model, with what an application must match to get them.
struct TableSection {
  DeviceModel device;
  std::uint64_t contract_hash = 0;
  std::string fingerprint;  ///< empty if the plugin has none
  FunctionInfo function;
  std::vector<TableWinner> winners;
  std::string code_hash;               ///< only for a manifest's kernel, or a proved one
  std::vector<TableVariant> variants;  ///< only for the former; the default comes first
  bool is_proved = false;  ///< its kernel is a recorded program's, and `gridtune run` serves it

  bool operator==(const TableSection&) const = default;
};

struct TableEntry {
  std::string kernel;
  std::vector<TableSection> sections;
  std::map<std::string, std::string> cubins;  ///< by hash

  bool operator==(const TableEntry&) const = default;
};

/// The entry of this name has a section, with only a symbol and winners, for each that is proved. A
/// program's other kernels then cost `gridtune run` no proof and no further read.
inline constexpr std::string_view proved_symbols_entry;

/// Kernel names are distinct.
std::string encode_table(const std::vector<TableEntry>& kernels);

/// Returns up to `length` bytes from `offset`: fewer where the file ends.
using ReadBytes = std::function<std::string(std::uint64_t offset, std::size_t length)>;

enum class Cubins : std::uint8_t { skipped, read };

/// Reads the header, a few index slots and one entry, however large the table. Throws
/// `DamagedTable` rather than take damage for a missing kernel.
std::optional<TableEntry> find_entry(const ReadBytes& read, std::string_view kernel,
                                     Cubins cubins = Cubins::skipped);

}  // namespace gridtune
