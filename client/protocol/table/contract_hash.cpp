#include "bytes.hpp"
#include "contract_fields.hpp"
#include "hash.hpp"
#include "identity.hpp"

namespace gridtune {

std::uint64_t contract_hash(const Contract& contract) {
  ByteWriter out;
  contract_fields(out, contract);
  return hash_bytes(out.bytes());
}

}  // namespace gridtune
