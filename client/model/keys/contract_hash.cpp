#include "client/model/keys/bytes.hpp"
#include "client/model/keys/contract_fields.hpp"
#include "client/model/keys/hash.hpp"
#include "client/model/keys/identity.hpp"

namespace gridtune {

std::uint64_t contract_hash(const Contract& contract) {
  ByteWriter out;
  contract_fields(out, contract);
  return hash_bytes(out.bytes());
}

}  // namespace gridtune
