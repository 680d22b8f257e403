// Sweeps, with their results and measurements.
#include "db/column_text.hpp"
#include "db/store.hpp"

namespace gridtune {
namespace {

/// A result may have a thousand measurements, and requests wait while they are deleted.
constexpr int results_per_pruning = 16;

constexpr const char* prune = R"sql(
DELETE FROM measurements WHERE result IN (
  SELECT old.id FROM results AS old
  JOIN sweeps AS s ON s.id = old.sweep
  JOIN kernels ON kernels.id = s.kernel
  JOIN devices ON devices.id = s.device
  WHERE old.id > ? AND old.id <= ? AND old.finished < ?
    AND NOT EXISTS (SELECT 1 FROM served WHERE served.result = old.id)
    AND NOT EXISTS (SELECT 1 FROM suspended WHERE suspended.result = old.id)
    AND (old.exhaustive IS NOT 1 OR kernels.plugin IS NULL OR devices.replayed OR EXISTS (
      SELECT 1 FROM sweeps AS t JOIN results AS new ON new.sweep = t.id
      WHERE (t.kernel, t.device, t.cache) = (s.kernel, s.device, s.cache)
        AND (new.size_x, new.size_y, new.size_z) = (old.size_x, old.size_y, old.size_z)
        AND new.exhaustive AND new.id > old.id)))
)sql";

void add_measurements(sqlite::Connection& db, RowId result,
                      const std::vector<Measurement>& measurements) {
  auto insert = db.query(
      "INSERT INTO measurements (result, block_x, block_y, block_z, strategy, blocks_per_sm, "
      "cap_x, cap_y, cap_z, grid_x, grid_y, grid_z, shared_bytes, outcome, detail, screening, "
      "bursts, held_out, parameters) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
      "?)");
  for (const Measurement& each : measurements) {
    const Policy& policy = each.policy;
    const Dim3& grid = each.launch.grid;
    insert.bind(result, policy.block.x, policy.block.y, policy.block.z, to_column(policy.strategy),
                policy.blocks_per_sm, policy.grid.x, policy.grid.y, policy.grid.z, grid.x, grid.y,
                grid.z, each.launch.shared_bytes, to_column(each.outcome), each.detail,
                to_column(each.screening), to_column(each.bursts), to_column(each.held_out),
                to_column(each.parameters));
    insert.next();
  }
}

constexpr std::string_view standing_beside_sweep =
    "retired IS NULL AND (kernel, device) = (SELECT kernel, device FROM sweeps WHERE id = ?)";

/// Of the standing winners whose own size lies in `sizes`, all or only the pinned.
void retire(sqlite::Connection& db, RowId sweep, const SizeRange& sizes, bool only_pins,
            UnixTime now) {
  db.run(fmt::format(
             "UPDATE winners SET retired = ? WHERE {} AND pinned >= ? "
             "AND size_x BETWEEN ? AND ? AND size_y BETWEEN ? AND ? AND size_z BETWEEN ? AND ?",
             standing_beside_sweep),
         now, sweep, only_pins, sizes.min.x, sizes.max.x, sizes.min.y, sizes.max.y, sizes.min.z,
         sizes.max.z);
}

bool promote(sqlite::Connection& db, RowId sweep, RowId id, const Result& result, UnixTime now,
             const std::string& criteria) {
  const Size& size = result.size;
  // Only a sweep's first result has earlier replays to retire.
  const bool is_first = db.run(
                            "SELECT NOT EXISTS (SELECT 1 FROM results WHERE sweep = ? AND id < ? "
                            "AND failure IS NULL)",
                            sweep, id) != 0;
  if (is_first) {
    db.run(
        "UPDATE winners SET retired = ?2 WHERE id IN ("
        "  SELECT served.id FROM sweeps"
        "  JOIN kernels ON kernels.id = sweeps.kernel"
        "  JOIN devices ON devices.id = sweeps.device AND devices.replayed"
        "  JOIN served ON kernel_name = kernels.name AND device_name = devices.name"
        "  JOIN results ON results.id = served.result"
        "  WHERE sweeps.id = ?1 AND results.sweep != ?1"
        "    AND NOT (pinned AND (served.kernel, served.device) = (sweeps.kernel, sweeps.device)))",
        sweep, now);
  }
  if (result.pinned) {
    retire(db, sweep, result.range, true, now);
  } else if (db.run(fmt::format("SELECT pinned FROM winners WHERE {} "
                                "AND size_x = ? AND size_y = ? AND size_z = ?",
                                standing_beside_sweep),
                    sweep, size.x, size.y, size.z) != 0) {
    return false;
  }
  retire(db, sweep, {size, size}, false, now);
  db.run(
      "INSERT INTO winners (kernel, device, size_x, size_y, size_z, result, cause, pinned, since, "
      "criteria) SELECT kernel, device, ?, ?, ?, ?, ?, ?, ?, coalesce(nullif(?, ''), criteria) "
      "FROM sweeps JOIN kernels ON kernels.id = kernel WHERE sweeps.id = ?",
      size.x, size.y, size.z, id, to_column(result.pinned ? Cause::pinned : Cause::tuned),
      result.pinned, now, criteria, sweep);
  return true;
}

}  // namespace

RowId Store::device_id(const DeviceModel& model) {
  return db_.run(
      "INSERT INTO devices (name, compute_major, compute_minor, sm_count, replayed) "
      "VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET replayed = replayed RETURNING id",
      model.name, model.compute_major, model.compute_minor, model.sm_count, model.replayed());
}

void Store::note_driver(const Device& device) {
  sqlite::Transaction transaction{db_};
  db_.run("UPDATE devices SET driver = ?, driver_release = ? WHERE id = ? AND NOT replayed",
          device.driver_version, device.driver_release, device_id(device.model));
  transaction.commit();
}

RowId Store::begin_sweep(std::optional<RowId> job, RowId version, const Target& target,
                         CacheMode cache, UnixTime now) {
  sqlite::Transaction transaction{db_};
  const Device& device = target.device;
  const RowId sweep = db_.run(
      "INSERT INTO sweeps (job, kernel, device, gpu, driver, driver_release, timer, cache, target, "
      "started) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
      job, version, device_id(device.model), device.uuid, device.driver_version,
      device.driver_release, to_column(target.timer), to_column(cache), to_column(target), now);
  transaction.commit();
  return sweep;
}

RowId Store::insert_result(RowId sweep, const Result& found,
                           const std::vector<Measurement>& measurements, UnixTime finished) {
  const Result result = without_banned_rewrites(sweep, found);
  const Policy& policy = result.policy;
  const auto& [min, max] = result.range;
  const auto bound = [](std::uint64_t extent) { return std::min(extent, max_extent); };
  const RowId id = db_.run(
      "INSERT INTO results (sweep, size_x, size_y, size_z, finished, block_x, block_y, block_z, "
      "strategy, blocks_per_sm, time_ns, default_time_ns, decision, evaluations, exhaustive, "
      "disturbed, detail, cap_x, cap_y, cap_z, min_x, min_y, min_z, max_x, max_y, max_z, module, "
      "speed_up) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
      "?, ?, ?, ?) RETURNING id",
      sweep, result.size.x, result.size.y, result.size.z, finished, policy.block.x, policy.block.y,
      policy.block.z, to_column(policy.strategy), policy.blocks_per_sm, result.time_ns,
      result.default_time_ns, to_column(result.decision), result.evaluations, result.exhaustive,
      result.disturbed, to_column(result), policy.grid.x, policy.grid.y, policy.grid.z,
      bound(min.x), bound(min.y), bound(min.z), bound(max.x), bound(max.y), bound(max.z),
      result.variant ? std::optional{result.variant->module} : std::nullopt, best_speed_up(result));
  add_measurements(db_, id, measurements);
  return id;
}

bool Store::add_result(RowId sweep, const Result& result,
                       const std::vector<Measurement>& measurements, UnixTime now,
                       const std::string& criteria) {
  sqlite::Transaction transaction{db_};
  const bool served =
      promote(db_, sweep, insert_result(sweep, result, measurements, now), result, now, criteria);
  transaction.commit();
  return served;
}

void Store::add_failure(RowId sweep, const Failure& failure,
                        const std::vector<Measurement>& measurements, UnixTime now) {
  sqlite::Transaction transaction{db_};
  const auto extent = [&failure](unsigned axis) {
    return failure.size ? std::optional{(*failure.size)[axis]} : std::nullopt;
  };
  const RowId id = db_.run(
      "INSERT INTO results (sweep, size_x, size_y, size_z, finished, failure, detail) "
      "VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
      sweep, extent(0), extent(1), extent(2), now, failure.reason, to_column(failure));
  add_measurements(db_, id, measurements);
  transaction.commit();
}

void Store::amend_result(RowId sweep, const Result& result) {
  db_.run(
      "UPDATE results SET detail = ? "
      "WHERE sweep = ? AND size_x = ? AND size_y = ? AND size_z = ? AND failure IS NULL",
      to_column(without_banned_rewrites(sweep, result)), sweep, result.size.x, result.size.y,
      result.size.z);
}

void Store::ban_rewrites(RowId version) {
  sqlite::Transaction transaction{db_};
  db_.run("UPDATE kernels SET failed_by_rewrite = criteria WHERE id = ?", version);
  auto rows = db_.query(
      "SELECT results.id, detail FROM results JOIN sweeps ON sweeps.id = sweep "
      "WHERE kernel = ? AND json_extract(detail, '$.rewritten') IS NOT NULL",
      version);
  for (auto& [id, result] : rows.all([](const sqlite::Statement& row) {
         return std::pair{row.integer(0), from_column<Result>(row.text(1))};
       })) {
    result.rewritten.clear();
    db_.run("UPDATE results SET detail = ?, speed_up = ? WHERE id = ?", to_column(result),
            speed_up(result), id);
  }
  transaction.commit();
}

bool Store::has_wrong_rewrite(RowId version) const {
  return db_.run("SELECT 1 FROM kernels WHERE id = ? AND failed_by_rewrite = criteria", version) !=
         0;
}

Result Store::without_banned_rewrites(RowId sweep, Result result) const {
  if (!result.rewritten.empty() &&
      has_wrong_rewrite(db_.run("SELECT kernel FROM sweeps WHERE id = ?", sweep))) {
    result.rewritten.clear();
  }
  return result;
}

std::vector<Size> Store::finished_sizes(RowId job, RowId version,
                                        const std::optional<DeviceModel>& model) const {
  const DeviceModel wanted = model.value_or(DeviceModel{});
  auto rows = db_.query(
      "SELECT DISTINCT size_x, size_y, size_z FROM results JOIN sweeps ON sweeps.id = sweep "
      "JOIN devices ON devices.id = device WHERE job = ? AND kernel = ? AND failure IS NULL "
      "AND (NOT ? OR (name, sm_count) = (?, ?))",
      job, version, model.has_value(), wanted.name, wanted.sm_count);
  return rows.all([](const sqlite::Statement& row) -> Size { return size_at(row, 0); });
}

std::vector<ExhaustiveResult> Store::exhaustive_results(RowId version) const {
  // Beside max(), SQLite takes the other columns from the row that has the maximum.
  auto rows = db_.query(
      "SELECT max(results.id), size_x, size_y, size_z, cache, name, compute_major, compute_minor, "
      "sm_count FROM results JOIN sweeps ON sweeps.id = sweep JOIN devices ON devices.id = device "
      "WHERE kernel = ? AND exhaustive AND NOT replayed "
      "AND EXISTS (SELECT 1 FROM measurements WHERE result = results.id) "
      "GROUP BY device, cache, size_x, size_y, size_z ORDER BY 1 DESC",
      version);
  return rows.all([](const sqlite::Statement& row) -> ExhaustiveResult {
    return {row.integer(0), size_at(row, 1), from_column<CacheMode>(row.text(4)), model_at(row, 5)};
  });
}

Target Store::target_of(RowId result) const {
  auto row = db_.query(
      "SELECT target FROM results JOIN sweeps ON sweeps.id = sweep WHERE results.id = ?", result);
  return row.next() ? from_column<Target>(row.text(0)) : Target{};
}

std::optional<RowId> Store::prune_measurements(RowId after, UnixTime cutoff) {
  const RowId last = db_.run("SELECT id FROM results WHERE id > ? ORDER BY id LIMIT ?", after,
                             results_per_pruning);
  if (last == 0) {
    return std::nullopt;
  }
  db_.run(prune, after, last, cutoff);
  return last;
}

std::vector<Measurement> Store::measurements(RowId result) const {
  std::vector<Measurement> measurements;
  auto row = db_.query(
      "SELECT block_x, block_y, block_z, strategy, blocks_per_sm, cap_x, cap_y, cap_z, "
      "grid_x, grid_y, grid_z, shared_bytes, outcome, detail, screening, bursts, held_out, "
      "parameters "
      "FROM measurements WHERE result = ? ORDER BY rowid",
      result);
  const auto samples = [&row](int column) {
    return from_column<std::vector<double>>(row.text(column));
  };
  while (row.next()) {
    const Dim3 block = dim3_at(row, 0);
    measurements.push_back(
        {.policy = {block, from_column<Strategy>(row.text(3)), row.real(4), dim3_at(row, 5)},
         .launch = {dim3_at(row, 8), block, static_cast<std::uint32_t>(row.integer(11))},
         .outcome = from_column<Outcome>(row.text(12)),
         .detail = row.text(13),
         .screening = samples(14),
         .bursts = samples(15),
         .held_out = samples(16),
         .parameters = from_column<Parameters>(row.text(17))});
  }
  return measurements;
}

}  // namespace gridtune
