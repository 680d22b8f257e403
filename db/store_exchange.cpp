// Winners on their way to and from other machines.
#include <algorithm>
#include <tuple>

#include "column_text.hpp"
#include "store.hpp"
#include "text.hpp"

namespace gridtune {
namespace {

/// Of a row `w` of winners, joined with its result. An import keeps the time that it came with.
constexpr std::string_view winner_columns =
    "detail, pinned, iif(cause = 'imported', finished, since), cause = 'imported'";

struct Rival {
  Result result;
  UnixTime decided = 0;
  bool imported = false;
};

Rival rival_at(const sqlite::Statement& row) {
  Rival rival{from_column<Result>(row.text(0)), row.integer(2), row.integer(3) != 0};
  rival.result.pinned = row.integer(1) != 0;
  return rival;
}

/// A total order, the better last. The first pin holds, as it would on one machine.
auto rank(const Result& result, UnixTime decided) {
  return std::tuple{result.pinned, !result.disturbed, result.pinned ? -decided : decided,
                    to_column(result)};
}

Merge judge(const PortableWinner& winner, const std::vector<Rival>& rivals) {
  const Result& result = winner.result;
  const auto own = rank(result, winner.decided);
  for (const Rival& rival : rivals) {
    if (rival.result.size == result.size && rank(rival.result, rival.decided) == own) {
      return Merge::unchanged;
    }
  }
  for (const Rival& rival : rivals) {
    const bool same_size = rival.result.size == result.size;
    const bool displaces =
        same_size || (result.pinned && overlap(rival.result.range, result.range));
    if (displaces && rival.result.pinned && !rival.imported) {
      return Merge::pinned;
    }
    if (same_size && rank(rival.result, rival.decided) > own) {
      return rival.result.pinned ? Merge::pinned : Merge::superseded;
    }
  }
  return Merge::imported;
}

/// The winner of `size`, and all pins.
std::vector<Rival> rivals_at(const sqlite::Connection& db, RowId version, RowId device,
                             const Size& size) {
  std::vector<Rival> rivals;
  auto row = db.query(fmt::format("SELECT {} FROM winners AS w JOIN results ON results.id = result "
                                  "WHERE kernel = ? AND device = ? AND retired IS NULL "
                                  "AND (pinned OR (w.size_x, w.size_y, w.size_z) = (?, ?, ?))",
                                  winner_columns),
                      version, device, size.x, size.y, size.z);
  while (row.next()) {
    rivals.push_back(rival_at(row));
  }
  return rivals;
}

bool has_failed(const sqlite::Connection& db, RowId version, RowId device, const Result& choice) {
  auto row = db.query(
      "SELECT detail FROM winners JOIN results ON results.id = result "
      "WHERE kernel = ? AND device = ? AND failed",
      version, device);
  while (row.next()) {
    if (same_choice(from_column<Result>(row.text(0)), choice)) {
      return true;
    }
  }
  return false;
}

/// Builds of one device code may differ in the rest of their spec. The newest counts.
RowId imported_version(const sqlite::Connection& db, const KernelSpec& spec, UnixTime decided) {
  return db.run(
      "INSERT INTO kernels (name, contract_hash, code_hash, spec, imported, criteria, "
      "format_1_code_hash) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) "
      "ON CONFLICT (name, contract_hash, code_hash) DO UPDATE SET "
      "spec = iif(plugin IS NULL AND (?5, ?4) > (coalesce(imported, -1), spec), ?4, spec), "
      "criteria = iif(plugin IS NULL AND (?5, ?4) > (coalesce(imported, -1), spec), ?6, criteria), "
      "imported = max(coalesce(imported, -1), ?5) RETURNING id",
      spec.name, hash_text(contract_hash(spec.contract)), spec.code_hash, to_column(spec), decided,
      spec.criteria_hash, spec.format_1_code_hash);
}

/// The criteria that an imported winner counts as verified by; `spec` is its upgraded spec. There
/// are none for a variant of format 1 that was not bit-identical: that tolerance hid errors.
std::optional<std::string> criteria_of(const PortableWinner& winner, const KernelSpec& spec) {
  const bool doubtful = winner.spec.criteria_hash.empty() && !winner.result.bit_identical &&
                        !winner.result.parameters.empty();
  return doubtful ? std::nullopt : std::optional{spec.criteria_hash};
}

/// A winner that would arrive suspended must not end one that is served for a registered plugin.
bool would_displace_verified(const sqlite::Connection& db, RowId version, RowId device,
                             const Size& size, const std::optional<std::string>& criteria) {
  return db.run(
             "SELECT 1 FROM winners AS w JOIN kernels AS k ON k.id = kernel "
             "WHERE (kernel, device, size_x, size_y, size_z) = (?, ?, ?, ?, ?) AND retired IS NULL "
             "AND plugin IS NOT NULL AND w.criteria = k.criteria AND k.criteria IS NOT ?",
             version, device, size.x, size.y, size.z, criteria) != 0;
}

}  // namespace

std::vector<PortableWinner> Store::portable_winners(const std::string& kernel) const {
  std::vector<PortableWinner> winners;
  auto row = db_.query(
      fmt::format("SELECT {}, spec, target, result FROM served AS w "
                  "JOIN kernels ON kernels.id = w.kernel JOIN devices ON devices.id = w.device "
                  "JOIN results ON results.id = result JOIN sweeps ON sweeps.id = sweep "
                  "WHERE kernel_name = ? ORDER BY device_name, compute_major, compute_minor, "
                  "sm_count, code_hash, contract_hash, w.size_x, w.size_y, w.size_z",
                  winner_columns),
      kernel);
  while (row.next()) {
    Rival served = rival_at(row);
    winners.push_back({from_column<KernelSpec>(row.text(4)), from_column<Target>(row.text(5)),
                       served.decided, std::move(served.result), measurements(row.integer(6))});
    PortableWinner& winner = winners.back();
    for (const std::string& hash : modules_of(winner.target, winner.result)) {
      winner.modules[hash] = module(hash);
    }
  }
  return winners;
}

Merge Store::import_winner(const PortableWinner& winner, UnixTime now) {
  sqlite::Transaction transaction{db_};
  const Result& result = winner.result;
  const Size& size = result.size;
  const DeviceModel& model = winner.target.device.model;
  upgrade_version(winner.spec);
  const KernelSpec spec = model.replayed() ? winner.spec : upgraded_spec(winner.spec);
  const RowId version =
      model.replayed() ? recorded_version(spec) : imported_version(db_, spec, winner.decided);
  const RowId device = device_id(model);
  const std::optional<std::string> criteria = criteria_of(winner, spec);
  const Merge merge = has_failed(db_, version, device, result) ||
                              would_displace_verified(db_, version, device, size, criteria)
                          ? Merge::superseded
                          : judge(winner, rivals_at(db_, version, device, size));
  if (merge == Merge::imported) {
    for (const auto& [hash, cubin] : winner.modules) {
      put_module(hash, cubin);
    }
    const RowId sweep =
        begin_sweep(std::nullopt, version, winner.target, result.cache, winner.decided);
    const RowId id = insert_result(sweep, result, winner.measurements, winner.decided);
    db_.run(
        "UPDATE winners SET retired = ? WHERE retired IS NULL "
        "AND (kernel, device, size_x, size_y, size_z) = (?, ?, ?, ?, ?)",
        now, version, device, size.x, size.y, size.z);
    db_.run(
        "INSERT INTO winners (kernel, device, size_x, size_y, size_z, result, cause, pinned, "
        "since, criteria) VALUES (?, ?, ?, ?, ?, ?, 'imported', ?, ?, ?)",
        version, device, size.x, size.y, size.z, id, result.pinned, now, criteria);
  }
  transaction.commit();
  return merge;
}

bool Store::is_live(const KernelSpec& spec) const {
  return db_.run("SELECT 1 FROM live_kernels WHERE (name, contract_hash, code_hash) = (?, ?, ?)",
                 spec.name, hash_text(contract_hash(spec.contract)),
                 upgraded_spec(spec).code_hash) != 0;
}

}  // namespace gridtune
