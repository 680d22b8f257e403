#include "tests/gpu/client/winners.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <gridtune/rules.hpp>

#include "client/cuda/driver.hpp"
#include "client/formats/table/table.hpp"

namespace gridtune::test {

Winners::Winners()
    : table_(std::filesystem::temp_directory_path() /
             ("gridtune-table-" + std::to_string(::getpid()))) {
  ::setenv("GRIDTUNE_TABLE", table_.c_str(), 1);
}

Winners::~Winners() { std::remove(table_.c_str()); }

void Winners::publish(const Contract& contract, void* function, Size size,
                      const Policy& policy) const {
  const TableSection section{current_gpu().value().model,
                             contract_hash(complete(contract)),
                             {},
                             describe_function(function).value(),
                             {{size, {size, size}, policy}}};
  std::ofstream{table_} << encode_table({{contract.name, {section}}});
}

}  // namespace gridtune::test
