#include "tests/bench/client/tables.hpp"

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <system_error>

#include <gridtune/rules.hpp>

#include "client/cuda/driver.hpp"
#include "client/formats/table/table.hpp"

namespace gridtune::bench {
namespace {

constexpr int first_power = 10;
constexpr int last_power = 26;
constexpr int first_side_power = 5;
constexpr int last_side_power = 12;

std::uint64_t at(double power) { return static_cast<std::uint64_t>(std::exp2(power)); }

DeviceModel card_model() {
  return {card.name, card.compute_major, card.compute_minor, card.sm_count};
}

void replace_table(const std::string& folder, const std::vector<TableEntry>& entries) {
  std::ofstream{folder + "/new"} << encode_table(entries);
  std::filesystem::rename(folder + "/new", folder + "/table");
}

void write_table(const std::string& folder, const DeviceModel& device, const FunctionInfo& function,
                 std::size_t winners, Dim3 block) {
  TableSection line{device, contract_hash(complete(saxpy)), {}, function};
  for (int power = first_power; power <= last_power; ++power) {
    line.winners.push_back({at(power),
                            {at(power - 0.5) + 1, at(power + 0.5)},
                            power % 2 == 0 ? Policy::exact(block) : Policy::capped(block, 4)});
  }
  TableSection plane{device, contract_hash(complete(blur)), {}, function};
  for (int x = first_side_power; x <= last_side_power; ++x) {
    for (int y = first_side_power; y <= last_side_power; ++y) {
      plane.winners.push_back({{at(x), at(y)},
                               {{at(x - 0.5) + 1, at(y - 0.5) + 1}, {at(x + 0.5), at(y + 0.5)}},
                               Policy::exact({32, (x + y) % 2 == 0 ? 4U : 8U})});
    }
  }
  std::vector<TableEntry> entries{{saxpy.name, {line}}, {blur.name, {plane}}};
  while (entries.size() * line.winners.size() < winners) {
    entries.push_back({"kernel " + std::to_string(entries.size()), {line}});
  }
  replace_table(folder, entries);
}

}  // namespace

Tables::Tables() : folder_(std::filesystem::temp_directory_path() / "gridtune-XXXXXX") {
  if (::mkdtemp(folder_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), folder_);
  }
  ::setenv("GRIDTUNE_HOME", folder_.c_str(), 1);
}

Tables::~Tables() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void Tables::publish(std::size_t winners, Dim3 block) const {
  write_table(folder_, card_model(), {}, winners, block);
}

void Tables::publish(const Contract& contract, const std::vector<TableWinner>& winners) const {
  const TableSection section{card_model(), contract_hash(complete(contract)), {}, {}, winners};
  replace_table(folder_, {{contract.name, {section}}});
}

void Tables::publish_for(void* function, std::size_t winners) const {
  write_table(folder_, current_gpu().value().model, describe_function(function).value(), winners,
              256);
}

std::vector<std::uint64_t> random_sizes() {
  std::mt19937 random;
  std::uniform_real_distribution<> power{first_power, last_power};
  std::vector<std::uint64_t> sizes(size_count);
  for (std::uint64_t& size : sizes) {
    size = at(power(random));
  }
  return sizes;
}

std::vector<Size> random_shapes() {
  std::mt19937 random;
  std::uniform_real_distribution<> power{first_side_power, last_side_power};
  std::vector<Size> shapes(size_count);
  for (Size& shape : shapes) {
    shape = {at(power(random)), at(power(random))};
  }
  return shapes;
}

}  // namespace gridtune::bench
