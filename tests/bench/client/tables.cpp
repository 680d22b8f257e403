#include "tables.hpp"

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <system_error>

#include <gridtune/rules.hpp>

#include "driver.hpp"
#include "table.hpp"

namespace gridtune::bench {
namespace {

constexpr int first_power = 10;
constexpr int last_power = 26;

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

void Tables::publish(const DeviceModel& device, const FunctionInfo& function, std::size_t winners,
                     Dim3 block) const {
  TableSection section{device, contract_hash(complete(saxpy)), {}, function};
  const auto at = [](double power) { return static_cast<std::uint64_t>(std::exp2(power)); };
  for (int power = first_power; power <= last_power; ++power) {
    section.winners.push_back({at(power),
                               {at(power - 0.5) + 1, at(power + 0.5)},
                               power % 2 == 0 ? Policy::exact(block) : Policy::capped(block, 4)});
  }
  std::vector<TableEntry> entries{{saxpy.name, {section}}};
  while (entries.size() * section.winners.size() < winners) {
    entries.push_back({"kernel " + std::to_string(entries.size()), {section}});
  }
  std::ofstream{folder_ + "/new"} << encode_table(entries);
  std::filesystem::rename(folder_ + "/new", folder_ + "/table");
}

void Tables::publish(void* function, std::size_t winners) const {
  publish(current_gpu().value().model, describe_function(function).value(), winners);
}

std::vector<std::uint64_t> random_sizes() {
  std::mt19937 random;
  std::uniform_real_distribution<> power{first_power, last_power};
  std::vector<std::uint64_t> sizes(size_count);
  for (std::uint64_t& size : sizes) {
    size = static_cast<std::uint64_t>(std::exp2(power(random)));
  }
  return sizes;
}

}  // namespace gridtune::bench
