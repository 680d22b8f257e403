// What is served.
#include "db/column_text.hpp"
#include "db/store.hpp"

namespace gridtune {
namespace {

struct DeviceWinners {
  KernelSpec spec;
  Served served;
};

/// Picks the standing winner that `WinnerKey` names. `update_winner` binds its parameters.
constexpr std::string_view keyed_winner =
    "retired IS NULL AND (kernel, size_x, size_y, size_z) = (?1, ?2, ?3, ?4) AND device = ("
    "SELECT id FROM devices WHERE (name, compute_major, compute_minor, sm_count) = (?5, ?6, ?7, "
    "?8))";

/// `values` are the parameters from ?9 on.
template <class... Values>
void update_winner(const sqlite::Connection& db, const WinnerKey& key, std::string_view changes,
                   const Values&... values) {
  const DeviceModel& model = key.device;
  db.run(fmt::format("UPDATE winners SET {} WHERE {}", changes, keyed_winner), key.version,
         key.size.x, key.size.y, key.size.z, model.name, model.compute_major, model.compute_minor,
         model.sm_count, values...);
}

/// The winners that `source` selects, by version and device. Its parameters are numbered.
template <class... Values>
std::vector<DeviceWinners> read_winners(const sqlite::Connection& db, std::string_view source,
                                        const Values&... values) {
  std::vector<DeviceWinners> found;
  // Beside max(), the other columns are those of each device's newest winner.
  auto group = db.query(
      fmt::format("SELECT max(w.id), w.kernel, w.device, since, spec, target FROM ({}) AS w "
                  "JOIN kernels ON kernels.id = w.kernel JOIN devices ON devices.id = w.device "
                  "JOIN results ON results.id = result JOIN sweeps ON sweeps.id = sweep "
                  "GROUP BY w.kernel, w.device ORDER BY replayed, 1 DESC",
                  source),
      values...);
  while (group.next()) {
    const auto spec = from_column<KernelSpec>(group.text(4));
    Served served{.target = from_column<Target>(group.text(5)),
                  .contract = spec.contract,
                  .fingerprint = spec.fingerprint,
                  .updated = group.integer(3)};
    auto row = db.query(
        fmt::format("SELECT detail, pinned, EXISTS (SELECT 1 FROM stale_sweeps WHERE id = sweep) "
                    "FROM ({}) AS w JOIN results ON results.id = result "
                    "WHERE kernel = ? AND device = ? ORDER BY w.size_x, w.size_y, w.size_z",
                    source),
        values..., group.integer(1), group.integer(2));
    const bool default_is_assumed = has_assumed_default(spec);  // Format 1 did not store it.
    while (row.next()) {
      served.winners.push_back(from_column<Result>(row.text(0)));
      served.winners.back().pinned = row.integer(1) != 0;
      served.winners.back().stale = row.integer(2) != 0;
      served.winners.back().default_is_assumed = default_is_assumed;
    }
    found.push_back({spec, std::move(served)});
  }
  return found;
}

std::vector<Served> on_real_devices(std::vector<DeviceWinners> found) {
  std::vector<Served> devices;
  for (DeviceWinners& device : found) {
    if (!device.served.target.device.model.replayed()) {
      devices.push_back(std::move(device.served));
    }
  }
  return devices;
}

/// `condition` is on a row `w` of winners.
template <class... Values>
std::vector<StoredWinner> read_history(const sqlite::Connection& db, std::string_view condition,
                                       const Values&... values) {
  std::vector<StoredWinner> history;
  auto row = db.query(
      fmt::format(
          "SELECT w.id, w.kernel, w.device, cause, since, retired, failed, code_hash, "
          "replayed OR live, detail, pinned, NOT replayed AND w.criteria IS NOT kernels.criteria "
          "FROM kernels JOIN winners AS w ON w.kernel = kernels.id "
          "JOIN devices ON devices.id = w.device JOIN results ON results.id = result "
          "WHERE kernels.name = ?1 AND {} ORDER BY w.id",
          condition),
      values...);
  while (row.next()) {
    history.push_back({row.integer(0),
                       row.integer(1),
                       row.integer(2),
                       {from_column<Cause>(row.text(3)), row.integer(4), row.optional_integer(5),
                        row.integer(6) != 0, row.text(7), row.integer(8) != 0,
                        from_column<Result>(row.text(9)), row.integer(11) != 0}});
    history.back().period.result.pinned = row.integer(10) != 0;
  }
  return history;
}

constexpr std::string_view at_changed_size = R"sql(
(w.device, w.size_x, w.size_y, w.size_z) IN (
  SELECT c.device, c.size_x, c.size_y, c.size_z FROM kernels AS k
  JOIN winners AS c ON c.kernel = k.id JOIN devices AS d ON d.id = c.device
  JOIN results AS r ON r.id = c.result
  WHERE k.name = ?1 AND ?2 IN ('', d.name)
  GROUP BY c.device, c.size_x, c.size_y, c.size_z
  HAVING min(c.retired IS NOT NULL) OR max(c.failed OR c.cause NOT IN ('tuned', 'imported'))
    OR count(DISTINCT json_array(c.kernel, block_x, block_y, block_z, strategy, blocks_per_sm,
                                 cap_x, cap_y, cap_z, module)) > 1
  ORDER BY max(c.id) DESC LIMIT ?3)
)sql";

}  // namespace

std::optional<KernelInfo> Store::kernel(const std::string& name) const {
  auto found = read_winners(db_, "SELECT * FROM served WHERE kernel_name = ?1", name);
  auto suspended = db_.query(
      "SELECT count(*), spec FROM suspended JOIN kernels ON kernels.id = kernel "
      "WHERE kernel_name = ?",
      name);
  suspended.next();
  KernelInfo info;
  if (auto current = current_version(name)) {
    info = {std::move(current->spec), std::move(current->plugin)};
  } else if (!found.empty()) {
    info.spec = found.front().spec;
  } else if (suspended.integer(0) != 0) {
    info.spec = from_column<KernelSpec>(suspended.text(1));
  } else {
    return std::nullopt;
  }
  info.suspended = static_cast<std::uint64_t>(suspended.integer(0));
  for (DeviceWinners& device : found) {
    info.devices.push_back(std::move(device.served));
  }
  return info;
}

std::optional<KernelInfo> Store::kernel_at(const std::string& name, const Size& size) const {
  auto found = read_winners(db_,
                            "SELECT * FROM served WHERE kernel_name = ?1 "
                            "AND device IN (SELECT id FROM devices) "
                            "AND (size_x, size_y, size_z) = (?2, ?3, ?4)",
                            name, size.x, size.y, size.z);
  if (found.empty()) {
    return std::nullopt;
  }
  KernelInfo info{found.front().spec};
  for (DeviceWinners& device : found) {
    info.devices.push_back(std::move(device.served));
  }
  return info;
}

std::uint64_t Store::suspended_count(const std::string& kernel, const std::string& device) const {
  return static_cast<std::uint64_t>(
      db_.run("SELECT count(*) FROM suspended WHERE kernel_name = ? AND ? IN ('', device_name)",
              kernel, device));
}

std::vector<Served> Store::incumbents(RowId version, const std::string& criteria) const {
  return on_real_devices(read_winners(
      db_, "SELECT * FROM winners WHERE kernel = ?1 AND retired IS NULL AND criteria = ?2", version,
      criteria));
}

std::vector<Served> Store::unverified(RowId version, const std::string& criteria) const {
  return on_real_devices(read_winners(
      db_, "SELECT * FROM winners WHERE kernel = ?1 AND retired IS NULL AND criteria IS NOT ?2",
      version, criteria));
}

void Store::retire_winner(const WinnerKey& winner, UnixTime now) {
  sqlite::Transaction transaction{db_};
  const DeviceModel& model = winner.device;
  auto row = db_.query(
      fmt::format("SELECT detail, (SELECT criteria FROM kernels WHERE id = ?1) FROM results "
                  "WHERE id = (SELECT result FROM winners WHERE {})",
                  keyed_winner),
      winner.version, winner.size.x, winner.size.y, winner.size.z, model.name, model.compute_major,
      model.compute_minor, model.sm_count);
  if (row.next()) {
    const auto failed = from_column<Result>(row.text(0));
    const std::string criteria = row.text(1);
    row.next();
    update_winner(db_, winner, "retired = ?9, failed = 1", now);
    if (!model.replayed()) {
      add_failed_choices(winner.version, criteria,
                         {{failed.parameters, failed.policy, failed.size}});
    }
  }
  transaction.commit();
}

void Store::add_failed_choices(RowId version, const std::string& criteria,
                               const std::vector<FailedChoice>& choices) {
  sqlite::Transaction transaction{db_};
  const std::int64_t before = db_.changes();
  for (const auto& [parameters, policy, size] : choices) {
    db_.run("INSERT OR IGNORE INTO failed_choices VALUES (?, ?, ?, ?, ?, ?, ?)", version, criteria,
            to_column(parameters), policy ? to_column(*policy) : "", size.x, size.y, size.z);
  }
  for (const Served& served :
       db_.changes() != before ? incumbents(version, criteria) : std::vector<Served>{}) {
    for (const Result& winner : served.winners) {
      if (is_among(winner, choices)) {
        suspend_winner({version, served.target.device.model, winner.size});
      }
    }
  }
  transaction.commit();
}

void Store::remove_failed_choices(RowId version, const std::string& criteria,
                                  const std::vector<FailedChoice>& choices) {
  sqlite::Transaction transaction{db_};
  for (const FailedChoice& choice : choices) {
    db_.run(
        "DELETE FROM failed_choices WHERE kernel = ? AND criteria IN (?, '') AND parameters = ? "
        "AND policy = ?",
        version, criteria, to_column(choice.parameters),
        choice.policy ? to_column(*choice.policy) : "");
  }
  transaction.commit();
}

std::vector<FailedChoice> Store::failed_choices(RowId version,
                                                const std::optional<std::string>& criteria) const {
  auto rows = db_.query(
      "SELECT parameters, policy, size_x, size_y, size_z FROM failed_choices WHERE kernel = ?1 AND "
      "criteria IN (coalesce(?2, (SELECT criteria FROM kernels WHERE id = ?1)), '') ORDER BY rowid",
      version, criteria);
  return rows.all([](const sqlite::Statement& row) -> FailedChoice {
    return {from_column<Parameters>(row.text(0)),
            row.text(1).empty() ? std::nullopt : std::optional{from_column<Policy>(row.text(1))},
            {row.integer(2), row.integer(3), row.integer(4)}};
  });
}

void Store::suspend_winner(const WinnerKey& winner) {
  update_winner(db_, winner, "criteria = 'suspended'");
}

void Store::confirm_winner(const WinnerKey& winner, const std::string& criteria) {
  update_winner(db_, winner,
                "criteria = iif(?9 = (SELECT criteria FROM kernels WHERE id = ?1), ?9, criteria)",
                criteria);
}

std::vector<StoredWinner> Store::winner_history(const std::string& kernel) const {
  return read_history(db_, "1", kernel);
}

std::vector<StoredWinner> Store::changed_history(const std::string& kernel,
                                                 const std::string& device,
                                                 std::uint32_t sizes) const {
  return read_history(db_, at_changed_size, kernel, device, sizes);
}

void Store::serve_again(RowId winner, Cause cause, UnixTime now) {
  constexpr std::string_view key = "kernel, device, size_x, size_y, size_z";
  sqlite::Transaction transaction{db_};
  db_.run(fmt::format("UPDATE winners SET retired = ? WHERE retired IS NULL "
                      "AND ({0}) = (SELECT {0} FROM winners WHERE id = ?)",
                      key),
          now, winner);
  db_.run(fmt::format("INSERT INTO winners ({0}, result, cause, pinned, since, criteria) "
                      "SELECT {0}, result, ?, ?, ?, criteria FROM winners WHERE id = ?",
                      key),
          to_column(cause), cause == Cause::pinned, now, winner);
  transaction.commit();
}

void Store::forget_winner(RowId winner, UnixTime now) {
  db_.run("UPDATE winners SET retired = ? WHERE id = ?", now, winner);
}

RowId Store::served_result(const std::string& kernel, const DeviceModel& device,
                           const Size& size) const {
  return db_.run(
      "SELECT result FROM served JOIN devices ON devices.id = device "
      "WHERE kernel_name = ? AND device_name = ? AND compute_major = ? AND compute_minor = ? "
      "AND sm_count = ? AND size_x = ? AND size_y = ? AND size_z = ?",
      kernel, device.name, device.compute_major, device.compute_minor, device.sm_count, size.x,
      size.y, size.z);
}

void Store::each_portable_winner(const std::string& kernel, const std::string& device,
                                 const std::function<void(const GroupHead&)>& begin,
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
  std::pair<std::string, std::string> head;
  while (order.next() && row.bind(order.integer(0)).next()) {
    if (std::pair next{row.text(0), row.text(1)}; next != head) {
      head = std::move(next);
      begin({from_column<KernelSpec>(head.first), from_column<Target>(head.second)});
    }
    PortableWinner winner{row.integer(2), from_column<Result>(row.text(3)),
                          measurements(row.integer(5))};
    winner.result.pinned = row.integer(4) != 0;
    use(winner);
  }
}

}  // namespace gridtune
