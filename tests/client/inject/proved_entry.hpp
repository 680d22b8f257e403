#pragma once

#include "client/formats/table/table.hpp"
#include "client/ptx/launches/proved_kernel.hpp"

namespace gridtune::test {

/// What the table has of a kernel that was recorded as <<<33, 32>>> on a fake GPU.
inline TableEntry proved_entry(const ptx::Module& module, const std::string& symbol,
                               const std::vector<TableWinner>& winners, const std::string& gpu) {
  const ptx::ProvedKernel kernel{module, symbol};
  const ptx::Freedom freedom = kernel.tunable_as({33, 32}).value();
  return {kernel.name(freedom),
          {{.device = {gpu, 9, 0, 16},
            .contract_hash = contract_hash(kernel.contract(freedom)),
            .function = {symbol},
            .winners = winners,
            .code_hash = kernel.code_hash(),
            .is_proved = true}}};
}

}  // namespace gridtune::test
