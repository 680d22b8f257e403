#include "client/protocol/savings.hpp"

#include "client/model/text.hpp"

namespace gridtune {

Savings estimate_savings(const std::string& kernel, const Served& served,
                         const std::vector<Demand>& demand) {
  const std::string contract = hash_text(contract_hash(served.contract));
  Savings savings;
  for (const Demand& row : demand) {
    if (row.kernel != kernel || row.contract_hash != contract ||
        row.device != served.target.device.model) {
      continue;
    }
    const std::uint64_t tuned = row.launches - row.default_launches;
    savings.launches += row.launches;
    savings.tuned_launches += tuned;
    if (const Result* winner = served_winner(served.winners, row.size);
        winner != nullptr && speed_up(*winner)) {
      savings.saved_ns += static_cast<double>(tuned) * (*winner->default_time_ns - winner->time_ns);
    }
  }
  return savings;
}

}  // namespace gridtune
