// Winners on their way to other machines.
#include "db/column_text.hpp"
#include "db/row_values.hpp"
#include "db/store.hpp"

namespace gridtune {

void Store::each_portable_winner(const std::string& kernel, const std::string& device,
                                 const std::function<void(const ExportSubject&)>& begin,
                                 const std::function<void(const PortableWinner&)>& use) const {
  // Only ids are sorted; the texts are fetched for one winner at a time.
  auto order = db_.query(
      "SELECT w.id FROM served AS w JOIN kernels ON kernels.id = w.kernel "
      "JOIN devices ON devices.id = w.device WHERE kernel_name = ? AND ? IN ('', device_name) "
      "ORDER BY device_name, compute_major, compute_minor, sm_count, code_hash, contract_hash, "
      "size_x, size_y, size_z",
      kernel, device);
  auto row = db_.query(
      fmt::format("SELECT spec, target, {}, detail, pinned, result FROM winners AS w "
                  "JOIN kernels ON kernels.id = w.kernel JOIN results ON results.id = result "
                  "JOIN sweeps ON sweeps.id = sweep WHERE w.id = ?",
                  decided_column));
  std::pair<std::string, std::string> subject;
  while (order.next() && row.bind(order.integer(0)).next()) {
    if (std::pair next{row.text(0), row.text(1)}; next != subject) {
      subject = std::move(next);
      begin({from_column<KernelSpec>(subject.first), from_column<Target>(subject.second)});
    }
    PortableWinner winner{row.integer(2), from_column<Result>(row.text(3)),
                          measurements(row.integer(5))};
    winner.result.pinned = row.integer(4) != 0;
    use(winner);
  }
}

}  // namespace gridtune
