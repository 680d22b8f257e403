#include "client/formats/fat_binary/fat_binary.hpp"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

struct FileHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t entries_size;
};

/// Offsets count from the start of the entry.
struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t padded_size;
  std::uint32_t compressed_size;
  std::uint32_t options_offset;  ///< of a `Span`; 0 if there is none
  std::uint32_t code_version;
  std::uint32_t architecture;
  std::uint32_t file_name_offset;
  std::uint32_t file_name_size;
  std::uint64_t flags;
  std::uint64_t obfuscation_key;
  std::uint64_t unpacked_size;
};
static_assert(sizeof(FileHeader) == 16 && sizeof(EntryHeader) == 64);

struct Span {
  std::uint32_t offset;
  std::uint32_t size;
};

constexpr std::uint64_t lz4_flag = 0x2000;
constexpr std::uint64_t zstd_flag = 0x8000;
constexpr std::uint64_t architecture_specific_flag = 0x100000;
constexpr std::uint64_t family_specific_flag = 0x200000;

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw Error("a fat binary is truncated");
  }
  return bytes.substr(offset, size);
}

template <class T>
T read(std::string_view bytes, std::uint64_t offset = 0) {
  T value;
  const std::string_view source = slice(bytes, offset, sizeof value);
  std::memcpy(&value, source.data(), source.size());
  return value;
}

Compression compression_of(const EntryHeader& header) {
  if (header.obfuscation_key != 0) {
    return Compression::unknown;
  }
  if ((header.flags & zstd_flag) != 0) {
    return Compression::zstd;
  }
  if ((header.flags & lz4_flag) != 0) {
    return Compression::lz4;
  }
  return header.compressed_size == 0 ? Compression::none : Compression::unknown;
}

/// Removes the entry from the front of `bytes`.
FatBinaryEntry take_entry(std::string_view& bytes) {
  const auto header = read<EntryHeader>(bytes);
  if (header.header_size < sizeof header) {
    throw Error("an entry of a fat binary has too short a header");
  }
  const std::string_view padded = slice(bytes, header.header_size, header.padded_size);
  FatBinaryEntry entry{.kind = static_cast<CodeKind>(header.kind),
                       .architecture = std::to_string(header.architecture),
                       .compression = compression_of(header),
                       .stored = padded,
                       .unpacked_size = padded.size()};
  if ((header.flags & architecture_specific_flag) != 0) {
    entry.architecture += 'a';
  } else if ((header.flags & family_specific_flag) != 0) {
    entry.architecture += 'f';
  }
  if (entry.compression == Compression::lz4 || entry.compression == Compression::zstd) {
    entry.stored = slice(padded, 0, header.compressed_size);
    entry.unpacked_size = header.unpacked_size;
  }
  if (entry.kind == CodeKind::ptx && header.options_offset != 0) {
    const std::string_view whole_header = bytes.substr(0, header.header_size);
    const auto options = read<Span>(whole_header, header.options_offset);
    entry.options = slice(whole_header, options.offset, options.size);
  }
  bytes.remove_prefix(header.header_size + padded.size());
  return entry;
}

/// Removes the fat binary from the front of `bytes`, unless it throws.
std::vector<FatBinaryEntry> take_fat_binary(std::string_view& bytes) {
  const auto header = read<FileHeader>(bytes);
  if (!bytes.starts_with(fat_binary_magic) || header.version != 1 ||
      header.header_size < sizeof header) {
    throw Error("this is not a fat binary of version 1");
  }
  std::vector<FatBinaryEntry> entries;
  for (std::string_view rest = slice(bytes, header.header_size, header.entries_size);
       !rest.empty();) {
    entries.push_back(take_entry(rest));
  }
  bytes.remove_prefix(header.header_size + header.entries_size);
  return entries;
}

/// Whether the stored bytes could give the claimed size, which is asked before it is allocated.
bool is_plausible(const FatBinaryEntry& entry) {
  // A byte of LZ4 lengthens a match by at most 255, and four of zstd repeat a byte 128 Ki times.
  const std::uint64_t best_ratio = entry.compression == Compression::lz4 ? 255 : 32 << 10;
  return entry.unpacked_size <= entry.stored.size() * best_ratio;
}

std::string decompress(const FatBinaryEntry& entry) {
  if (is_plausible(entry)) {
    std::string code(entry.unpacked_size, '\0');
    const std::string_view stored = entry.stored;
    const std::size_t size =
        entry.compression == Compression::zstd
            ? ZSTD_decompress(code.data(), code.size(), stored.data(), stored.size())
            : static_cast<std::size_t>(LZ4_decompress_safe(stored.data(), code.data(),
                                                           static_cast<int>(stored.size()),
                                                           static_cast<int>(code.size())));
    if (size == code.size()) {
      return code;
    }
  }
  throw Error("the compressed code for sm_{} in a fat binary is damaged", entry.architecture);
}

}  // namespace

unsigned number_of(const FatBinaryEntry& entry) {
  return static_cast<unsigned>(std::stoul(entry.architecture));
}

std::string_view fat_binary_at(const void* start) {
  const auto* const bytes = static_cast<const char*>(start);
  const auto header = read<FileHeader>({bytes, sizeof(FileHeader)});
  return {bytes, header.header_size + header.entries_size};
}

FatBinaries read_fat_binaries(std::string_view bytes) {
  FatBinaries found;
  try {
    // The linker pads between objects with zeros.
    for (std::size_t start = 0;
         (start = bytes.find_first_not_of('\0')) != std::string_view::npos;) {
      bytes.remove_prefix(start);
      const std::size_t binary = found.entries.size();
      for (FatBinaryEntry& entry : take_fat_binary(bytes)) {
        entry.binary = binary;
        found.entries.push_back(std::move(entry));
      }
    }
  } catch (const Error&) {
    found.unread = bytes;
  }
  return found;
}

std::string unpack(const FatBinaryEntry& entry, std::uint64_t limit) {
  if (entry.compression == Compression::unknown) {
    throw Error("the code for sm_{} in a fat binary is stored in an unknown way",
                entry.architecture);
  }
  limit = std::min(limit, max_unpacked_bytes);  // LZ4 counts in an int
  if (std::max<std::uint64_t>(entry.unpacked_size, entry.stored.size()) > limit) {
    throw Error("the code for sm_{} in a fat binary is larger than {} bytes", entry.architecture,
                limit);
  }
  std::string code =
      entry.compression == Compression::none ? std::string{entry.stored} : decompress(entry);
  if (entry.kind == CodeKind::ptx) {
    code.erase(code.find_last_not_of('\0') + 1);
  }
  return code;
}

}  // namespace gridtune
