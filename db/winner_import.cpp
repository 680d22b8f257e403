#include "db/winner_import.hpp"

#include <algorithm>
#include <tuple>

#include "client/model/text.hpp"
#include "db/column_text.hpp"

namespace gridtune {
namespace {

/// A winner that stands for a size here, or once did.
struct Rival {
  RowId id = 0;
  Cause cause = Cause::tuned;
  UnixTime decided = 0;
  bool pinned = false;
  bool disturbed = false;
  bool standing = false;
  bool failed = false;
};

/// Oldest first.
std::vector<Rival> rivals_at(const sqlite::Connection& db, RowId version, RowId device,
                             const Size& size) {
  static const std::string select = fmt::format(
      "SELECT w.id, cause, {}, pinned, disturbed, retired IS NULL, failed FROM winners AS w "
      "JOIN results ON results.id = result "
      "WHERE (kernel, device, w.size_x, w.size_y, w.size_z) = (?, ?, ?, ?, ?) "
      "ORDER BY retired IS NULL, w.id",
      decided_column);
  std::vector<Rival> rivals;
  for (auto row = db.query(select, version, device, size.x, size.y, size.z); row.next();) {
    rivals.push_back({row.integer(0), from_column<Cause>(row.text(1)), row.integer(2),
                      row.integer(3) != 0, row.integer(4) != 0, row.integer(5) != 0,
                      row.integer(6) != 0});
  }
  return rivals;
}

/// As an export would have it.
std::string result_text(const sqlite::Connection& db, const Rival& rival) {
  auto row = db.query(
      "SELECT detail FROM winners JOIN results ON results.id = result WHERE winners.id = ?",
      rival.id);
  row.next();
  auto result = from_column<Result>(row.text(0));
  result.pinned = rival.pinned;
  return to_column(result);
}

bool is_covered_by_format_1(const KernelSpec& spec, const DeviceModel& model) {
  return spec.format_1_code_hash.empty() ||
         (model.compute_major < 32 && (spec.format_1_coverage >> model.compute_major) % 2 != 0);
}

/// The better is the greater. The first pin holds, as it would on one machine.
auto rank(bool pinned, bool disturbed, UnixTime decided) {
  return std::tuple{pinned, !disturbed, pinned ? -decided : decided};
}

}  // namespace

struct WinnerImport::ImportedWinner {
  const Result& result;
  UnixTime claimed;
  UnixTime decided;  ///< as it counts here
  /// Those that it counts as verified by. There are none for a variant of format 1 that was not
  /// bit-identical: that tolerance hid errors. Nor are there any for a winner that may be of
  /// another build with the same hash of format 1.
  std::optional<std::string> criteria;
};

WinnerImport::WinnerImport(Store& store, UnixTime now)
    : store_(store),
      db_(store.db_),
      now_(now),
      last_winner_before_(db_.run("SELECT max(id) FROM winners")) {}

void WinnerImport::begin(const GroupHead& head) {
  const DeviceModel& model = head.target.device.model;
  store_.upgrade_version(head.spec);
  group_ = {.target = head.target,
            .spec = model.replayed() ? head.spec : store_.upgraded_spec(head.spec),
            .is_format_1 = head.spec.criteria_hash.empty(),
            .device = store_.device_id(model)};
  if (model.replayed()) {
    group_.version = store_.recorded_version(group_.spec);
  } else {
    group_.spec_text = to_column(group_.spec);
  }
  if (kernels_.insert(head.spec.name).second) {
    // A version with a date that has not come would outrank every other build.
    db_.run("UPDATE kernels SET imported = 0 WHERE name = ? AND imported > ?", head.spec.name,
            now_);
  }
}

void WinnerImport::add(const PortableWinner& winner) {
  const Result& result = winner.result;
  const bool doubtful =
      group_.is_format_1 && ((!result.bit_identical && !result.parameters.empty()) ||
                             !is_covered_by_format_1(group_.spec, group_.target.device.model));
  const ImportedWinner arrival{result, winner.decided, counted_date(winner.decided),
                               doubtful ? std::nullopt : std::optional{group_.spec.criteria_hash}};
  if (!group_.target.device.model.replayed()) {
    note_version(arrival.decided);
  }
  const Merge merge =
      has_failed(result) || would_displace_verified(arrival) ? Merge::superseded : judge(arrival);
  ImportReport& report = outcome_.report;
  switch (merge) {
    case Merge::imported:
      serve(arrival, winner.measurements);
      ++report.imported;
      outcome_.future_dated += arrival.claimed > now_ ? 1 : 0;
      break;
    case Merge::unchanged:
      ++report.unchanged;
      break;
    case Merge::pinned:
      ++report.pinned;
      break;
    default:
      ++report.superseded;
      outcome_.withdrawn += merge == Merge::withdrawn ? 1 : 0;
  }
}

void WinnerImport::add_module(const std::string& hash, const std::string& cubin) {
  if (db_.run("SELECT 1 FROM modules WHERE hash = ?", hash) == 0) {
    store_.put_module(hash, cubin);
    new_modules_.insert(hash);
  }
}

ImportOutcome WinnerImport::finish() {
  for (const std::string& hash : new_modules_) {
    if (!needed_modules_.contains(hash)) {
      db_.run("DELETE FROM modules WHERE hash = ?", hash);
    }
  }
  for (const auto& [winner, criteria] : verified_elsewhere_) {
    db_.run(
        "UPDATE winners SET criteria = ?2 WHERE id = ?1 AND criteria IS NOT 'suspended' "
        "AND ?2 = (SELECT criteria FROM kernels WHERE id = kernel)",
        winner, criteria);
  }
  outcome_.report.kernels = {kernels_.begin(), kernels_.end()};
  std::set<std::string> other_builds;
  for (const RowId version : versions_) {
    // A version that a later winner has upgraded into another has lost its date.
    auto row = db_.query(
        "SELECT name FROM kernels WHERE id = ? AND NOT live AND imported IS NOT NULL", version);
    if (row.next()) {
      other_builds.insert(row.text(0));
    }
  }
  outcome_.other_builds = {other_builds.begin(), other_builds.end()};
  auto row = db_.query("SELECT kernel_name, count(*) FROM suspended WHERE id > ? GROUP BY 1",
                       last_winner_before_);
  while (row.next()) {
    outcome_.suspended_kernels.push_back(row.text(0));
    outcome_.suspended += static_cast<std::uint64_t>(row.integer(1));
  }
  return std::move(outcome_);
}

/// A date in the future counts as the second before it first came, so that all later results win.
UnixTime WinnerImport::counted_date(UnixTime claimed) {
  const std::string& kernel = group_.spec.name;
  if (claimed > now_) {
    db_.run("INSERT INTO future_dates VALUES (?, ?, ?) ON CONFLICT DO NOTHING", kernel, claimed,
            now_ - 1);
  }
  auto row = db_.query("SELECT counted FROM future_dates WHERE (kernel, claimed) = (?, ?)", kernel,
                       claimed);
  return row.next() ? row.integer(0) : claimed;
}

/// Builds of one device code may differ in the rest of their spec. The newest counts.
void WinnerImport::note_version(UnixTime decided) {
  if (group_.newest >= decided) {
    return;
  }
  const KernelSpec& spec = group_.spec;
  group_.newest = decided;
  group_.version = db_.run(
      "INSERT INTO kernels (name, contract_hash, code_hash, spec, imported, criteria, "
      "format_1_code_hash) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) "
      "ON CONFLICT (name, contract_hash, code_hash) DO UPDATE SET "
      "spec = iif(plugin IS NULL AND (?5, ?4) > (coalesce(imported, -1), spec), ?4, spec), "
      "criteria = iif(plugin IS NULL AND (?5, ?4) > (coalesce(imported, -1), spec), ?6, criteria), "
      "imported = max(coalesce(imported, -1), ?5) RETURNING id",
      spec.name, hash_text(contract_hash(spec.contract)), spec.code_hash, group_.spec_text, decided,
      spec.criteria_hash, spec.format_1_code_hash);
  versions_.insert(group_.version);
}

bool WinnerImport::has_failed(const Result& choice) {
  if (!group_.failed) {
    group_.failed = store_.failed_choices(group_.version);
  }
  return is_among(choice, *group_.failed);
}

/// A winner that would arrive suspended must not end one that is served for a registered plugin.
bool WinnerImport::would_displace_verified(const ImportedWinner& arrival) const {
  const Size& size = arrival.result.size;
  return db_.run(
             "SELECT 1 FROM winners AS w JOIN kernels AS k ON k.id = kernel "
             "WHERE (kernel, device, size_x, size_y, size_z) = (?, ?, ?, ?, ?) AND retired IS NULL "
             "AND plugin IS NOT NULL AND w.criteria = k.criteria AND k.criteria IS NOT ?",
             group_.version, group_.device, size.x, size.y, size.z, arrival.criteria) != 0;
}

bool WinnerImport::overlaps_own_pin(const SizeRange& range) const {
  const auto bound = [](std::uint64_t extent) { return std::min(extent, max_extent); };
  return db_.run(
             "SELECT 1 FROM winners INDEXED BY own_pins JOIN results ON results.id = result "
             "WHERE kernel = ? AND device = ? AND cause = 'pinned' AND retired IS NULL "
             "AND max_x >= ? AND max_y >= ? AND max_z >= ? AND min_x <= ? AND min_y <= ? "
             "AND min_z <= ? LIMIT 1",
             group_.version, group_.device, range.min.x, range.min.y, range.min.z,
             bound(range.max.x), bound(range.max.y), bound(range.max.z)) != 0;
}

WinnerImport::Merge WinnerImport::judge(const ImportedWinner& arrival) {
  const Result& result = arrival.result;
  const std::vector<Rival> rivals = rivals_at(db_, group_.version, group_.device, result.size);
  const std::string text = rivals.empty() ? "" : to_column(result);
  const auto is_same = [&](const Rival& rival) {
    return (rival.decided == arrival.decided || rival.decided == arrival.claimed) &&
           rival.pinned == result.pinned && result_text(db_, rival) == text;
  };
  const Rival* last = rivals.empty() ? nullptr : &rivals.back();
  if (last != nullptr && last->standing && is_same(*last)) {
    // An export of format 1 does not say what it was verified by, so it lifts no suspension.
    if (arrival.criteria && !group_.is_format_1 &&
        db_.run("SELECT criteria IS NOT ? FROM winners WHERE id = ?", arrival.criteria, last->id) !=
            0) {
      verified_elsewhere_.emplace_back(last->id, *arrival.criteria);
    }
    return Merge::unchanged;
  }
  if ((last != nullptr && last->standing && last->cause == Cause::pinned) ||
      (result.pinned && overlaps_own_pin(result.range))) {
    return Merge::pinned;
  }
  // A winner that was forgotten still keeps out all that it had beaten. A date that has not come
  // is a wrong clock's, and keeps out nothing.
  if (last != nullptr && !last->failed) {
    const bool pinned = last->pinned && last->standing;
    const UnixTime worst_date = pinned ? now_ + 1 : -1;
    const auto theirs =
        rank(pinned, last->disturbed, last->decided > now_ ? worst_date : last->decided);
    const auto ours = rank(result.pinned, result.disturbed, arrival.decided);
    if (theirs > ours || (theirs == ours && result_text(db_, *last) > text)) {
      const Merge beaten = last->standing ? Merge::superseded : Merge::withdrawn;
      return pinned ? Merge::pinned : beaten;
    }
  }
  const bool was_withdrawn = std::ranges::any_of(rivals, [&](const Rival& rival) {
    const bool unpinned_since = rival.cause == Cause::unpinned && result.pinned &&
                                arrival.decided <= rival.decided && rival.decided <= now_;
    return unpinned_since || is_same(rival);
  });
  return was_withdrawn ? Merge::withdrawn : Merge::imported;
}

void WinnerImport::serve(const ImportedWinner& arrival,
                         const std::vector<Measurement>& measurements) {
  const Result& result = arrival.result;
  const Size& size = result.size;
  for (std::string& hash : modules_of(group_.target, result)) {
    needed_modules_.insert(std::move(hash));
  }
  RowId& sweep = group_.sweeps[result.cache];
  if (sweep == 0) {
    sweep = store_.begin_sweep(std::nullopt, group_.version, group_.target, result.cache,
                               arrival.decided);
  }
  const RowId id = store_.insert_result(sweep, result, measurements, arrival.decided);
  db_.run(
      "UPDATE winners SET retired = ? WHERE retired IS NULL "
      "AND (kernel, device, size_x, size_y, size_z) = (?, ?, ?, ?, ?)",
      now_, group_.version, group_.device, size.x, size.y, size.z);
  db_.run(
      "INSERT INTO winners (kernel, device, size_x, size_y, size_z, result, cause, pinned, "
      "since, criteria) VALUES (?, ?, ?, ?, ?, ?, 'imported', ?, ?, ?)",
      group_.version, group_.device, size.x, size.y, size.z, id, result.pinned, now_,
      arrival.criteria);
}

}  // namespace gridtune
