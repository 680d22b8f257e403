#include <array>

#include "db/database_file.hpp"

namespace gridtune {
namespace {

constexpr const char* first_schema = R"sql(
CREATE TABLE plugins (
  id    INTEGER PRIMARY KEY,
  name  TEXT NOT NULL UNIQUE,
  path  TEXT NOT NULL,              -- where it was added from
  copy  TEXT NOT NULL,              -- a file name in the daemon's plugins folder
  added INTEGER NOT NULL
) STRICT;

CREATE TABLE kernels (
  id            INTEGER PRIMARY KEY,
  name          TEXT NOT NULL,
  contract_hash TEXT NOT NULL,
  code_hash     TEXT NOT NULL,
  spec          TEXT NOT NULL,
  plugin        INTEGER REFERENCES plugins ON DELETE SET NULL,  -- set on the current version only
  imported      INTEGER,            -- when the newest of its imported winners was decided
  UNIQUE (name, contract_hash, code_hash)
) STRICT;
CREATE UNIQUE INDEX current_kernels ON kernels (name) WHERE plugin IS NOT NULL;
CREATE INDEX kernels_by_plugin ON kernels (plugin);

-- The one version of each kernel whose winners GPUs get: a plugin's, else the newest import's.
CREATE VIEW live_kernels AS
  SELECT * FROM kernels AS k
  WHERE plugin IS NOT NULL OR id = (
    SELECT id FROM kernels WHERE name = k.name AND (plugin IS NOT NULL OR imported IS NOT NULL)
    ORDER BY plugin IS NULL, imported DESC, code_hash, contract_hash LIMIT 1);

CREATE TABLE devices (
  id            INTEGER PRIMARY KEY,
  name          TEXT NOT NULL,
  compute_major INTEGER NOT NULL,
  compute_minor INTEGER NOT NULL,
  sm_count      INTEGER NOT NULL,
  replayed      INTEGER NOT NULL,
  driver        INTEGER,            -- with driver_release: what this machine had when last seen
  driver_release TEXT,
  UNIQUE (name, compute_major, compute_minor, sm_count)
) STRICT;

CREATE TABLE jobs (
  id       INTEGER PRIMARY KEY AUTOINCREMENT,
  command  TEXT NOT NULL,
  request  TEXT NOT NULL,
  title    TEXT NOT NULL,
  state    TEXT NOT NULL,
  schedule INTEGER,                 -- outlives the schedule, so not a foreign key
  created  INTEGER NOT NULL,
  fraction REAL NOT NULL DEFAULT 0,
  seconds  REAL NOT NULL DEFAULT 0,
  error    TEXT NOT NULL,
  resumes  INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE sweeps (
  id      INTEGER PRIMARY KEY,
  job     INTEGER REFERENCES jobs ON DELETE SET NULL,
  kernel  INTEGER NOT NULL REFERENCES kernels,
  device  INTEGER NOT NULL REFERENCES devices,
  gpu     TEXT NOT NULL,
  driver  INTEGER NOT NULL,
  driver_release TEXT NOT NULL,     -- empty if unknown
  timer   TEXT NOT NULL,
  cache   TEXT NOT NULL,
  target  TEXT NOT NULL,
  started INTEGER NOT NULL
) STRICT;
CREATE INDEX sweeps_by_job ON sweeps (job);
CREATE INDEX sweeps_by_kernel ON sweeps (kernel);

CREATE VIEW stale_sweeps AS
  SELECT s.id FROM sweeps AS s JOIN devices AS d ON d.id = s.device
  WHERE s.driver != d.driver
    OR (s.driver_release != d.driver_release AND '' NOT IN (s.driver_release, d.driver_release));

CREATE TABLE results (
  id              INTEGER PRIMARY KEY,
  sweep           INTEGER NOT NULL REFERENCES sweeps,
  size_x          INTEGER, size_y INTEGER, size_z INTEGER,  -- null if the whole kernel failed
  finished        INTEGER NOT NULL,
  failure         TEXT,             -- why there is no winner; the columns up to detail are null then
  block_x         INTEGER, block_y INTEGER, block_z INTEGER,
  strategy        TEXT,
  blocks_per_sm   REAL,
  time_ns         REAL,
  default_time_ns REAL,
  decision        TEXT,
  evaluations     INTEGER,
  exhaustive      INTEGER,
  disturbed       INTEGER,
  detail          TEXT NOT NULL
) STRICT;
CREATE INDEX results_by_sweep ON results (sweep);

CREATE TABLE measurements (
  result        INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
  block_x       INTEGER NOT NULL, block_y INTEGER NOT NULL, block_z INTEGER NOT NULL,
  strategy      TEXT NOT NULL,
  blocks_per_sm REAL NOT NULL,
  cap_x         INTEGER NOT NULL, cap_y INTEGER NOT NULL, cap_z INTEGER NOT NULL,
  grid_x        INTEGER NOT NULL, grid_y INTEGER NOT NULL, grid_z INTEGER NOT NULL,
  shared_bytes  INTEGER NOT NULL,
  outcome       TEXT NOT NULL,
  detail        TEXT NOT NULL,
  screening     TEXT NOT NULL,
  bursts        TEXT NOT NULL,
  held_out      TEXT NOT NULL,
  parameters    TEXT NOT NULL
) STRICT;
CREATE INDEX measurements_by_result ON measurements (result);

-- The cubins of manifests' winners and defaults. Results and sweeps name them in their JSON.
CREATE TABLE modules (
  hash  TEXT PRIMARY KEY,
  cubin BLOB NOT NULL
) STRICT;

CREATE TABLE winners (
  id      INTEGER PRIMARY KEY,
  kernel  INTEGER NOT NULL REFERENCES kernels,
  device  INTEGER NOT NULL REFERENCES devices,
  size_x  INTEGER NOT NULL, size_y INTEGER NOT NULL, size_z INTEGER NOT NULL,
  result  INTEGER NOT NULL REFERENCES results,
  cause   TEXT NOT NULL,
  pinned  INTEGER NOT NULL,
  since   INTEGER NOT NULL,
  retired INTEGER,
  failed  INTEGER NOT NULL DEFAULT 0  -- it was retired because it failed verification
) STRICT;
CREATE UNIQUE INDEX standing_winners ON winners (kernel, device, size_x, size_y, size_z)
  WHERE retired IS NULL;
CREATE INDEX winners_by_kernel ON winners (kernel);
CREATE INDEX winners_by_result ON winners (result);

CREATE VIEW served AS
  SELECT winners.*, kernels.name AS kernel_name, devices.name AS device_name
  FROM winners
  JOIN kernels ON kernels.id = winners.kernel
  JOIN devices ON devices.id = winners.device
  WHERE retired IS NULL AND (devices.replayed OR kernels.plugin IS NOT NULL
    OR EXISTS (SELECT 1 FROM live_kernels WHERE live_kernels.id = kernels.id));

CREATE TABLE switches (
  name TEXT PRIMARY KEY,
  "on" INTEGER NOT NULL
) STRICT;

CREATE TABLE schedules (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  request     TEXT NOT NULL,
  every_ms    INTEGER NOT NULL,     -- 0 if it has a cron expression instead
  cron        TEXT NOT NULL,
  next_run_ms INTEGER NOT NULL,
  last_job    INTEGER REFERENCES jobs ON DELETE SET NULL
) STRICT;

CREATE TABLE demand (
  kernel           TEXT NOT NULL,   -- as applications name it, so perhaps not in kernels
  contract_hash    TEXT NOT NULL,
  device           TEXT NOT NULL,
  compute_major    INTEGER NOT NULL, compute_minor INTEGER NOT NULL, sm_count INTEGER NOT NULL,
  min_x            INTEGER NOT NULL, min_y INTEGER NOT NULL, min_z INTEGER NOT NULL,
  size_x           INTEGER NOT NULL, size_y INTEGER NOT NULL, size_z INTEGER NOT NULL,
  launches         INTEGER NOT NULL,
  default_launches INTEGER NOT NULL,
  last_seen        INTEGER NOT NULL,
  mismatch         TEXT NOT NULL,
  version          INTEGER,         -- the row of kernels that was current at last_seen
  UNIQUE (kernel, contract_hash, device, compute_major, compute_minor, sm_count,
          min_x, min_y, min_z)
) STRICT;
)sql";

constexpr const char* second_schema = R"sql(
-- A winner is served while its criteria are its kernel's; otherwise it is suspended. Null, for one
-- that was never verified well, and 'suspended', for one that was suspended here, match no criteria.
-- '' stands for those of format 1, which were not recorded.
ALTER TABLE kernels ADD COLUMN criteria TEXT NOT NULL DEFAULT '';
ALTER TABLE winners ADD COLUMN criteria TEXT DEFAULT '';
ALTER TABLE kernels ADD COLUMN format_1_code_hash TEXT NOT NULL DEFAULT '';

-- Its kernels' hashes are those of format 1, until a worker has inspected its copy again.
ALTER TABLE plugins ADD COLUMN outdated INTEGER NOT NULL DEFAULT 0;
UPDATE plugins SET outdated = 1;

-- The tolerance of format 1 could pass a wrong variant.
UPDATE winners SET criteria = NULL
WHERE device IN (SELECT id FROM devices WHERE NOT replayed) AND EXISTS (
  SELECT 1 FROM results WHERE id = winners.result AND json_valid(detail)
    AND NOT json_extract(detail, '$.bit_identical') AND json_extract(detail, '$.parameters') != '{}');

-- The criteria that a rewrite of this version has failed. While they apply, no result holds one.
ALTER TABLE kernels ADD COLUMN failed_by_rewrite TEXT;

-- Whether GPUs get this version's winners. It is stored so that no query works it out for each row.
ALTER TABLE kernels ADD COLUMN live INTEGER NOT NULL DEFAULT 0;
UPDATE kernels SET live = 1 WHERE id IN (SELECT id FROM live_kernels);
DROP VIEW served;
DROP VIEW live_kernels;
CREATE VIEW live_kernels AS SELECT * FROM kernels WHERE live;

CREATE TRIGGER choose_live_version AFTER UPDATE OF plugin, imported, code_hash ON kernels BEGIN
  UPDATE kernels SET live = NOT live WHERE name = NEW.name AND live != (id IS (
    SELECT id FROM kernels WHERE name = NEW.name AND (plugin IS NOT NULL OR imported IS NOT NULL)
    ORDER BY plugin IS NULL, imported DESC, code_hash, contract_hash LIMIT 1));
END;
CREATE TRIGGER consider_new_version AFTER INSERT ON kernels BEGIN
  UPDATE kernels SET imported = imported WHERE id = NEW.id;
END;

CREATE VIEW served AS
  SELECT winners.*, kernels.name AS kernel_name, devices.name AS device_name
  FROM winners
  JOIN kernels ON kernels.id = winners.kernel
  JOIN devices ON devices.id = winners.device
  WHERE retired IS NULL AND (devices.replayed OR live AND winners.criteria = kernels.criteria);

CREATE VIEW suspended AS
  SELECT winners.*, kernels.name AS kernel_name, devices.name AS device_name
  FROM winners
  JOIN kernels ON kernels.id = winners.kernel
  JOIN devices ON devices.id = winners.device
  WHERE retired IS NULL AND NOT devices.replayed AND live
    AND winners.criteria IS NOT kernels.criteria;

DROP INDEX winners_by_kernel;
CREATE INDEX winners_by_size ON winners (kernel, device, size_x, size_y, size_z);
CREATE INDEX own_pins ON winners (kernel, device) WHERE cause = 'pinned' AND retired IS NULL;

-- What has given a wrong result on any GPU here. Nothing serves it until a check has passed there.
CREATE TABLE failed_choices (
  kernel     INTEGER NOT NULL REFERENCES kernels,
  criteria   TEXT NOT NULL,         -- those that it failed; '' counts as any
  parameters TEXT NOT NULL,
  policy     TEXT NOT NULL,         -- '' for every policy of this variant
  size_x     INTEGER NOT NULL, size_y INTEGER NOT NULL, size_z INTEGER NOT NULL,
  PRIMARY KEY (kernel, criteria, parameters, policy)
) STRICT;
INSERT OR IGNORE INTO failed_choices
  SELECT kernel, '', coalesce(json_extract(detail, '$.parameters'), '{}'),
         json_extract(detail, '$.policy'), w.size_x, w.size_y, w.size_z
  FROM winners AS w JOIN results ON results.id = result WHERE failed AND json_valid(detail);

-- Copies of what `detail` holds, so that the table and `gridtune list` need parse no JSON.
ALTER TABLE results ADD COLUMN cap_x INTEGER;
ALTER TABLE results ADD COLUMN cap_y INTEGER;
ALTER TABLE results ADD COLUMN cap_z INTEGER;
ALTER TABLE results ADD COLUMN min_x INTEGER;
ALTER TABLE results ADD COLUMN min_y INTEGER;
ALTER TABLE results ADD COLUMN min_z INTEGER;
ALTER TABLE results ADD COLUMN max_x INTEGER;
ALTER TABLE results ADD COLUMN max_y INTEGER;
ALTER TABLE results ADD COLUMN max_z INTEGER;
ALTER TABLE results ADD COLUMN module TEXT;    -- the hash of its variant's cubin, if it has one
ALTER TABLE results ADD COLUMN speed_up REAL;  -- null where none is claimed
UPDATE results SET
  cap_x = json_extract(detail, '$.policy.grid[0]'),
  cap_y = json_extract(detail, '$.policy.grid[1]'),
  cap_z = json_extract(detail, '$.policy.grid[2]'),
  min_x = CAST(json_extract(detail, '$.range.min[0]') AS INTEGER),
  min_y = CAST(json_extract(detail, '$.range.min[1]') AS INTEGER),
  min_z = CAST(json_extract(detail, '$.range.min[2]') AS INTEGER),
  max_x = CAST(json_extract(detail, '$.range.max[0]') AS INTEGER),
  max_y = CAST(json_extract(detail, '$.range.max[1]') AS INTEGER),
  max_z = CAST(json_extract(detail, '$.range.max[2]') AS INTEGER),
  module = json_extract(detail, '$.variant.module'),
  speed_up = iif(
    decision = 'default-is-best' OR time_ns <= 0 OR json_extract(detail, '$.variant') IS NULL
      AND json_extract(detail, '$.policy') = json_extract(detail, '$.default_policy'),
    NULL, default_time_ns / time_ns)
WHERE failure IS NULL AND json_valid(detail);

-- A date that lay in the future when a winner was imported counts as the second before that
-- import, then and whenever the winner comes again.
CREATE TABLE future_dates (
  kernel  TEXT NOT NULL,
  claimed INTEGER NOT NULL,
  counted INTEGER NOT NULL,
  PRIMARY KEY (kernel, claimed)
) STRICT;
INSERT INTO future_dates
  SELECT name, finished, min(since) - 1 FROM winners
  JOIN kernels ON kernels.id = kernel JOIN results ON results.id = result
  WHERE cause = 'imported' AND finished > since GROUP BY name, finished;
UPDATE results SET finished = counted
FROM future_dates AS f JOIN kernels AS k ON k.name = f.kernel JOIN winners AS w ON w.kernel = k.id
WHERE cause = 'imported' AND results.id = w.result AND finished = claimed;
UPDATE kernels SET imported = counted FROM future_dates
WHERE name = future_dates.kernel AND imported = claimed;

-- Rows of demand are trimmed, and a counter that Prometheus reads must never fall.
CREATE TABLE launch_totals (
  kernel           TEXT NOT NULL,
  device           TEXT NOT NULL,
  launches         INTEGER NOT NULL,
  default_launches INTEGER NOT NULL,
  last_seen        INTEGER NOT NULL,
  PRIMARY KEY (kernel, device)
) STRICT;
INSERT INTO launch_totals
  SELECT kernel, device, CAST(min(total(launches), 1 << 61) AS INTEGER),
         CAST(min(total(default_launches), 1 << 61) AS INTEGER), max(last_seen)
  FROM demand GROUP BY kernel, device;
)sql";

constexpr std::array all_migrations{first_schema, second_schema};

}  // namespace

std::span<const char* const> migrations() { return all_migrations; }

}  // namespace gridtune
