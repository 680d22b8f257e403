// The reader of fat binaries, on what nvcc made of edited_kernels.cu.
#include "client/formats/fat_binary/fat_binary.hpp"

#include <cuda.h>
#include <elf.h>
#include <gmock/gmock.h>

#include "client/formats/elf/elf_image.hpp"
#include "client/model/error.hpp"
#include "tests/support/process.hpp"

namespace gridtune::worker {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

std::string section_of(const std::string& fixture, std::string_view name = fat_binary_section) {
  const std::string library = test::read_file(test::built("tests/plugins/" + fixture + ".so"));
  return std::string{ElfImage{library}.section(name)->bytes};
}

FatBinaryEntry entry_of(std::string_view section, CodeKind kind, const std::string& architecture) {
  const FatBinaries found = read_fat_binaries(section);
  EXPECT_THAT(found.unread, IsEmpty());
  for (const FatBinaryEntry& entry : found.entries) {
    if (entry.kind == kind && entry.architecture == architecture) {
      return entry;
    }
  }
  throw Error("there is no entry for sm_{}", architecture);
}

std::vector<std::pair<std::string, Compression>> sections_with_ptx() {
  return {{section_of("ptx"), CUDA_VERSION >= 12080 ? Compression::zstd : Compression::lz4},
          {section_of("relocatable", relocatable_fat_binary_section), Compression::lz4},
          {section_of("line_info"), Compression::none}};
}

TEST(FatBinary, GivesPtxHoweverItIsStored) {
  for (const auto& [section, compression] : sections_with_ptx()) {
    const FatBinaryEntry entry = entry_of(section, CodeKind::ptx, "90");
    EXPECT_EQ(entry.compression, compression);
    EXPECT_THAT(unpack(entry), AllOf(HasSubstr(".target sm_90"), HasSubstr(".entry stride_loop("),
                                     Not(HasSubstr(std::string(1, '\0')))));
  }
}

TEST(FatBinary, GivesTheOptionsOfPtx) {
  const std::string section = section_of("line_info");
  EXPECT_THAT(entry_of(section, CodeKind::ptx, "90").options, HasSubstr("--generate-line-info"));
}

TEST(FatBinary, GivesACompressedCubin) {
  const std::string section = section_of("debug");
  const FatBinaryEntry entry = entry_of(section, CodeKind::cubin, "90");
  EXPECT_NE(entry.compression, Compression::none);
  const std::string cubin = unpack(entry);
  EXPECT_EQ(ElfImage{cubin}.machine(), EM_CUDA);
  EXPECT_NE(ElfImage{cubin}.section(".text.stride_loop"), nullptr);
}

TEST(FatBinary, LeavesATruncatedOneUnreadAndKeepsThoseBeforeIt) {
  const std::string section = section_of("ptx");
  const std::size_t count = read_fat_binaries(section).entries.size();
  const std::string padded = section + std::string(8, '\0');
  for (std::size_t size = 1; size < 500; ++size) {
    const std::string bytes = padded + section.substr(0, size);
    const FatBinaries found = read_fat_binaries(bytes);
    EXPECT_EQ(found.entries.size(), count);
    EXPECT_EQ(found.unread.size(), size);
  }
}

TEST(FatBinary, RefusesCodeThatIsDamagedTooLargeOrStoredInAnUnknownWay) {
  const auto refuses = [](const FatBinaryEntry& entry, const char* cause,
                          std::uint64_t limit = max_unpacked_bytes) {
    EXPECT_THAT([&] { unpack(entry, limit); }, ThrowsMessage<Error>(HasSubstr(cause)));
  };
  for (const auto& [section, compression] : sections_with_ptx()) {
    FatBinaryEntry entry = entry_of(section, CodeKind::ptx, "90");
    const std::uint64_t size = entry.unpacked_size;
    refuses(entry, "larger than", size - 1);
    if (compression != Compression::none) {
      for (const std::uint64_t claimed : {size - 1, size + 1, max_unpacked_bytes}) {
        entry.unpacked_size = claimed;
        refuses(entry, "damaged");
      }
    }
    entry.compression = Compression::unknown;
    refuses(entry, "unknown way");
  }
}

}  // namespace
}  // namespace gridtune::worker
