// Reads the fat binaries in which nvcc stores device code, without trusting any size in them.
// NVIDIA does not document the format; the tests check this reader against nvcc's output.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gridtune {

/// The ELF section with the code that a program loads.
inline constexpr std::string_view fat_binary_section = ".nv_fatbin";
/// The ELF section with objects compiled with -rdc, which the driver links if no cubin fits.
inline constexpr std::string_view relocatable_fat_binary_section = "__nv_relfatbin";

/// The first bytes of a fat binary.
inline constexpr std::string_view fat_binary_magic = "\x50\xed\x55\xba";

/// An entry may also have a value that is not named here.
enum class CodeKind : std::uint16_t { ptx = 1, cubin = 2, lto_ir = 8 };

enum class Compression : std::uint8_t { none, lz4, zstd, unknown };

/// One module's code for one architecture. It points into the bytes that it was read from.
struct FatBinaryEntry {
  CodeKind kind = CodeKind::ptx;
  std::string architecture;  ///< "80", "90a" or "100f"
  std::string_view options;  ///< of PTX, for the driver's compiler
  Compression compression = Compression::none;
  std::string_view stored;
  std::uint64_t unpacked_size = 0;  ///< as its header claims
  std::size_t binary = 0;           ///< the same for the entries of one fat binary, and rising
};

/// 90 of "90a".
unsigned number_of(const FatBinaryEntry& entry);

struct FatBinaries {
  std::vector<FatBinaryEntry> entries;
  std::string_view unread;  ///< from the first fat binary that is damaged or of another version
};

/// Lists the entries of fat binaries that lie one after another, as in the sections above.
FatBinaries read_fat_binaries(std::string_view bytes);

/// The fat binary at an address that the driver has accepted, as long as its header says.
std::string_view fat_binary_at(const void* start);

/// The limit on an unpacked entry, far above the largest module of NVIDIA's own libraries.
inline constexpr std::uint64_t max_unpacked_bytes = std::uint64_t{1} << 30;

/// The cubin, or the text of the PTX. Throws `Error` if the entry is damaged, is stored in an
/// unknown way, or is larger than `limit`.
std::string unpack(const FatBinaryEntry& entry, std::uint64_t limit = max_unpacked_bytes);

}  // namespace gridtune
