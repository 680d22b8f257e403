#include "client/formats/table/table.hpp"

#include <gtest/gtest.h>

#include <gridtune/rules.hpp>

namespace gridtune {
namespace {

TableEntry entry_named(const std::string& kernel) {
  return {kernel,
          {{{"GPU", 9, 0, 132},
            0x1234,
            "print",
            {"_Z1kv", 32, 128, 8, 1024},
            {{{64, 2}, {{32, 1}, {128, 4}}, Policy::capped({32, 4}, 0.5), true}}}}};
}

std::optional<TableEntry> find_in(const std::string& table, const std::string& kernel,
                                  std::size_t* bytes_read = nullptr) {
  return find_entry(
      [&](std::uint64_t offset, std::size_t length) {
        if (bytes_read != nullptr) {
          *bytes_read += length;
        }
        return offset < table.size() ? table.substr(offset, length) : "";
      },
      kernel);
}

TEST(Table, FindsEachOfManyKernelsByReadingLittle) {
  std::vector<TableEntry> entries(2000);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    entries[i] = entry_named("kernel " + std::to_string(i));
  }
  const std::string table = encode_table(entries);
  std::size_t bytes_read = 0;
  for (const TableEntry& entry : entries) {
    EXPECT_EQ(find_in(table, entry.kernel, &bytes_read), entry);
  }
  EXPECT_LT(bytes_read / entries.size(), 400U);
  EXPECT_FALSE(find_in(table, "absent"));
  EXPECT_FALSE(find_in(encode_table({}), "absent"));
}

TEST(Table, EveryTruncationIsDamage) {
  const std::string table = encode_table({entry_named("k")});
  for (std::size_t length = 0; length < table.size(); ++length) {
    EXPECT_THROW(find_in(table.substr(0, length), "k"), DamagedTable) << length;
  }
}

TEST(Table, AFlippedBitNeverGivesAnotherAnswer) {
  const std::string table = encode_table({entry_named("k")});
  std::size_t noticed = 0;
  for (std::size_t bit = 0; bit < table.size() * 8; ++bit) {
    std::string damaged = table;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << (bit % 8)));
    try {
      EXPECT_EQ(find_in(damaged, "k"), entry_named("k")) << bit;
    } catch (const DamagedTable&) {
      ++noticed;
    }
  }
  EXPECT_GT(noticed, table.size() * 4);
}

TEST(ContractHash, IsTheSameForEqualPromisesHoweverTheyAreSpelt) {
  gridtune_contract in_c{};
  in_c.axes[0].grid_stride = 7;
  const auto hash = contract_hash(complete(contract("k").grid_stride()));
  EXPECT_EQ(contract_hash(complete(in_c)), hash);
  EXPECT_EQ(contract_hash(complete(contract("k").work(per_thread().grid_stride()))), hash);
  EXPECT_NE(contract_hash(complete(contract("k"))), hash);
}

TEST(SizeDistance, IsByRatioOnEachAxis) {
  EXPECT_DOUBLE_EQ(size_distance({100, 1'000'000}, {1'000'000, 100}), 1e8);
  EXPECT_DOUBLE_EQ(size_distance({1 << 20, 1 << 20}, {1 << 21, 1 << 20}), 2);
}

}  // namespace
}  // namespace gridtune
