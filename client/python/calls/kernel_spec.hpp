// How a call's kernel is known to the daemon. Its name ends with a hash of all that it depends on.
#pragma once

#include <set>

#include "client/model/call.hpp"
#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"

namespace gridtune::calls {

inline KernelSpec spec_of_call(const std::string& name, const Contract& contract,
                               const Size& size) {
  return {.name = name,
          .contract = contract,
          .code_hash = hash_text(hash_bytes(name)),
          .range = {size, size},
          .sizes = {size},
          .kind = PluginKind::call,
          .criteria_hash = hash_text(empty_hash)};
}

/// Each configuration has a launch of its own, so the contract says only how many axes there are.
inline KernelSpec spec_of_configurations(const Call& call, std::uint32_t dimensions) {
  Contract contract = Contract{}.work(unmapped(), unmapped(), unmapped());
  contract.dimensions = dimensions;
  KernelSpec spec = spec_of_call(call.kernel.name, complete(contract), call.size);
  std::set<std::string> names;
  for (const Build& build : call.builds) {
    for (const auto& [name, value] : build.parameters) {
      names.insert(name);
    }
  }
  spec.parameters = {names.begin(), names.end()};
  return spec;
}

}  // namespace gridtune::calls
