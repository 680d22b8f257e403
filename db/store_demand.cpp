// What applications ask for. None of it is a measurement, and no sweep's result depends on it.
#include "client/formats/table/demand_report.hpp"
#include "client/protocol/daemon_messages.hpp"
#include "db/column_text.hpp"
#include "db/store.hpp"

namespace gridtune {
namespace {

// Twice this still fits SQLite's integers.
constexpr std::int64_t max_launches = std::int64_t{1} << 61;

constexpr const char* add_row = R"sql(
INSERT INTO demand VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16,
                           (SELECT id FROM kernels WHERE name = ?1 AND plugin IS NOT NULL))
ON CONFLICT DO UPDATE SET
  size_x = iif(?14 > 0, ?10, size_x), size_y = iif(?14 > 0, ?11, size_y),
  size_z = iif(?14 > 0, ?12, size_z),
  launches = min(launches + ?13, ?17), default_launches = min(default_launches + ?14, ?17),
  last_seen = ?15, mismatch = ?16, version = excluded.version
)sql";

constexpr const char* add_to_total = R"sql(
INSERT INTO launch_totals VALUES (?1, ?2, ?3, ?4, ?5)
ON CONFLICT DO UPDATE SET
  launches = min(launches + ?3, ?6), default_launches = min(default_launches + ?4, ?6),
  last_seen = ?5
)sql";

// A whole series ends here, which Prometheus takes for no reset.
constexpr const char* trim_totals = R"sql(
DELETE FROM launch_totals WHERE rowid IN (
  SELECT rowid FROM launch_totals ORDER BY last_seen DESC, launches DESC LIMIT -1 OFFSET ?)
)sql";

constexpr const char* trim_each_kernel = R"sql(
DELETE FROM demand WHERE rowid IN (
  SELECT id FROM (
    SELECT rowid AS id,
           row_number() OVER (PARTITION BY kernel ORDER BY last_seen DESC, launches DESC) AS place
    FROM demand)
  WHERE place > ?)
)sql";

constexpr const char* trim_all = R"sql(
DELETE FROM demand WHERE rowid IN (
  SELECT rowid FROM demand ORDER BY last_seen DESC, launches DESC LIMIT -1 OFFSET ?)
)sql";

// A mismatch says nothing about a version that was registered later.
constexpr const char* all_rows = R"sql(
SELECT kernel, contract_hash, device, compute_major, compute_minor, sm_count, size_x, size_y,
       size_z, launches, default_launches, last_seen,
       iif(version IS (SELECT id FROM kernels WHERE name = kernel AND plugin IS NOT NULL),
           mismatch, '')
FROM demand ORDER BY kernel, device, min_x, min_y, min_z, contract_hash
)sql";

}  // namespace

void Store::add_demand(const std::vector<Demand>& heard) {
  sqlite::Transaction transaction{db_};
  sqlite::Statement add = db_.query(add_row);
  for (const Demand& row : heard) {
    const DeviceModel& device = row.device;
    const Size min = demand_range(row.size).min;
    add.bind(row.kernel, row.contract_hash, device.name, device.compute_major, device.compute_minor,
             device.sm_count, min.x, min.y, min.z, row.size.x, row.size.y, row.size.z, row.launches,
             row.default_launches, row.last_seen, row.mismatch, max_launches)
        .next();
    db_.run(add_to_total, row.kernel, device.name, row.launches, row.default_launches,
            row.last_seen, max_launches);
  }
  db_.run(trim_totals, kept_launch_totals);
  db_.run(trim_each_kernel, kept_demand_per_kernel);
  db_.run(trim_all, kept_demand);
  transaction.commit();
}

std::vector<Demand> Store::demand() const {
  std::vector<Demand> rows;
  for (sqlite::Statement row = db_.query(all_rows); row.next();) {
    const Size size = size_at(row, 6);
    rows.push_back({.kernel = row.text(0),
                    .contract_hash = row.text(1),
                    .device = model_at(row, 2),
                    .range = demand_range(size),
                    .size = size,
                    .launches = static_cast<std::uint64_t>(row.integer(9)),
                    .default_launches = static_cast<std::uint64_t>(row.integer(10)),
                    .last_seen = row.integer(11),
                    .mismatch = row.text(12)});
  }
  return rows;
}

std::vector<LaunchTotal> Store::launch_totals() const {
  auto rows = db_.query("SELECT kernel, device, launches, default_launches FROM launch_totals");
  return rows.all([](const sqlite::Statement& row) -> LaunchTotal {
    return {row.text(0), row.text(1), static_cast<std::uint64_t>(row.integer(2)),
            static_cast<std::uint64_t>(row.integer(3))};
  });
}

}  // namespace gridtune
