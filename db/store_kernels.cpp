// Plugins, and the versions of their kernels.
#include "client/model/text.hpp"
#include "db/column_text.hpp"
#include "db/store.hpp"

namespace gridtune {
namespace {

/// Of a row `k` of kernels.
constexpr std::string_view makes_kernel_known =
    "(plugin IS NOT NULL OR EXISTS (SELECT 1 FROM served WHERE kernel = k.id) "
    "OR EXISTS (SELECT 1 FROM suspended WHERE kernel = k.id))";

std::vector<std::string> first_column(sqlite::Statement rows) {
  return rows.all([](const sqlite::Statement& row) { return row.text(0); });
}

}  // namespace

void Store::put_plugin(const PluginInfo& plugin, const std::string& copy,
                       const std::vector<KernelSpec>& kernels) {
  sqlite::Transaction transaction{db_};
  remove_plugin(plugin.name);
  const RowId id =
      db_.run("INSERT INTO plugins (name, path, copy, added) VALUES (?, ?, ?, ?) RETURNING id",
              plugin.name, plugin.path, copy, plugin.added);
  for (const KernelSpec& spec : kernels) {
    if (const auto claimed = current_version(spec.name)) {
      if (claimed->plugin == plugin.name) {
        throw Error("it declares the kernel \"{}\" twice", spec.name);
      }
      throw Error(
          "the kernel \"{}\" already belongs to the plugin \"{}\"; rename the kernel, or remove "
          "that plugin first",
          spec.name, claimed->plugin);
    }
    upgrade_version(spec);
    db_.run(
        "INSERT INTO kernels (name, contract_hash, code_hash, spec, plugin, criteria, "
        "format_1_code_hash) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) "
        "ON CONFLICT (name, contract_hash, code_hash) "
        "DO UPDATE SET spec = ?4, plugin = ?5, criteria = ?6, format_1_code_hash = ?7",
        spec.name, hash_text(contract_hash(spec.contract)), spec.code_hash, to_column(spec), id,
        spec.criteria_hash, spec.format_1_code_hash);
  }
  transaction.commit();
}

void Store::upgrade_version(const KernelSpec& spec) {
  if (spec.criteria_hash.empty()) {
    return;
  }
  const RowId old = db_.run(
      "SELECT id FROM kernels WHERE (name, contract_hash, code_hash) = (?, ?, ?) "
      "AND criteria = '' AND plugin IS NULL",
      spec.name, hash_text(contract_hash(spec.contract)),
      spec.format_1_code_hash.empty() ? spec.code_hash : spec.format_1_code_hash);
  if (old == 0) {
    return;
  }
  // Where the old hash missed a part of the code, the winners may be another build's.
  db_.run(
      "UPDATE winners SET criteria = (SELECT iif(?3 = '' OR (?4 >> compute_major) & 1, ?1, NULL) "
      "FROM devices WHERE id = device) WHERE kernel = ?2 AND criteria = ''",
      spec.criteria_hash, old, spec.format_1_code_hash, spec.format_1_coverage);
  const RowId version = find_version(spec).value_or(old);
  db_.run(
      "UPDATE kernels SET code_hash = ?, format_1_code_hash = ?, criteria = ?, spec = ? "
      "WHERE id = ? AND criteria = ''",
      spec.code_hash, spec.format_1_code_hash, spec.criteria_hash, to_column(spec), version);
  if (version != old) {
    // A replay or an import has brought the new hash already. Where both versions have a winner of
    // one size, the old version's is left behind.
    db_.run("UPDATE OR IGNORE winners SET kernel = ? WHERE kernel = ?", version, old);
    db_.run("UPDATE sweeps SET kernel = ? WHERE kernel = ?", version, old);
    db_.run("UPDATE OR IGNORE failed_choices SET kernel = ? WHERE kernel = ?", version, old);
    db_.run(
        "UPDATE kernels SET imported = (SELECT max(imported) FROM kernels WHERE id IN (?1, ?2)) "
        "WHERE id = ?1",
        version, old);
    db_.run("UPDATE kernels SET imported = NULL WHERE id = ?", old);
  }
}

KernelSpec Store::upgraded_spec(const KernelSpec& spec) const {
  if (!spec.criteria_hash.empty()) {
    return spec;
  }
  // Two builds that differ only in what format 1 did not hash are no answer.
  const std::vector<std::string> builds =
      first_column(db_.query("SELECT spec FROM kernels WHERE name = ?1 AND contract_hash = ?2 "
                             "AND ?3 IN (code_hash, format_1_code_hash) AND criteria != ''",
                             spec.name, hash_text(contract_hash(spec.contract)), spec.code_hash));
  return builds.size() == 1 ? from_column<KernelSpec>(builds.front()) : spec;
}

void Store::remove_plugin(const std::string& name) {
  sqlite::Transaction transaction{db_};
  // Or an earlier import would go on serving its kernels.
  db_.run(
      "UPDATE kernels SET imported = NULL WHERE name IN ("
      "  SELECT kernels.name FROM kernels JOIN plugins ON plugins.id = plugin"
      "  WHERE plugins.name = ?)",
      name);
  db_.run("DELETE FROM plugins WHERE name = ?", name);
  transaction.commit();
}

std::vector<PluginInfo> Store::plugins() const {
  auto rows = db_.query(
      "SELECT name, path, id, added, copy, (SELECT count(*) FROM kernels JOIN suspended "
      "ON kernel = kernels.id WHERE plugin = plugins.id) FROM plugins ORDER BY name");
  return rows.all([this](const sqlite::Statement& row) -> PluginInfo {
    return {row.text(0),
            row.text(1),
            first_column(db_.query("SELECT name FROM kernels WHERE plugin = ? ORDER BY name",
                                   row.integer(2))),
            row.integer(3),
            row.text(4),
            static_cast<std::uint64_t>(row.integer(5))};
  });
}

std::vector<std::string> Store::plugin_copies() const {
  return first_column(db_.query("SELECT copy FROM plugins"));
}

std::vector<std::string> Store::outdated_plugins() const {
  return first_column(db_.query("SELECT name FROM plugins WHERE outdated ORDER BY name"));
}

std::vector<std::string> Store::registered_kernels() const {
  return first_column(db_.query("SELECT name FROM kernels WHERE plugin IS NOT NULL ORDER BY name"));
}

std::vector<std::string> Store::known_kernels(const std::string& after, int limit) const {
  return first_column(
      db_.query(fmt::format("SELECT DISTINCT name FROM kernels AS k WHERE name > ? AND {} "
                            "ORDER BY name LIMIT ?",
                            makes_kernel_known),
                after, limit));
}

bool Store::is_known(const std::string& name) const {
  return db_.run(
             fmt::format("SELECT 1 FROM kernels AS k WHERE name = ? AND {}", makes_kernel_known),
             name) != 0;
}

std::vector<std::string> Store::kernels_to_tune_again() const {
  return first_column(
      db_.query("SELECT DISTINCT kernel_name FROM served JOIN kernels ON kernels.id = kernel "
                "JOIN results ON results.id = result WHERE plugin IS NOT NULL AND NOT pinned "
                "AND (disturbed OR EXISTS (SELECT 1 FROM stale_sweeps WHERE id = sweep)) "
                "ORDER BY 1"));
}

std::optional<KernelVersion> Store::current_version(const std::string& kernel) const {
  auto row = db_.query(
      "SELECT kernels.id, spec, plugins.name, copy FROM kernels "
      "JOIN plugins ON plugins.id = plugin WHERE kernels.name = ?",
      kernel);
  if (!row.next()) {
    return std::nullopt;
  }
  return KernelVersion{row.integer(0), from_column<KernelSpec>(row.text(1)), row.text(2),
                       row.text(3)};
}

std::optional<std::string> Store::registered_contract(const std::string& name) const {
  auto row =
      db_.query("SELECT contract_hash FROM kernels WHERE name = ? AND plugin IS NOT NULL", name);
  return row.next() ? std::optional{row.text(0)} : std::nullopt;
}

std::optional<RowId> Store::find_version(const KernelSpec& spec) const {
  auto row = db_.query("SELECT id FROM kernels WHERE (name, contract_hash, code_hash) = (?, ?, ?)",
                       spec.name, hash_text(contract_hash(spec.contract)), spec.code_hash);
  return row.next() ? std::optional{row.integer(0)} : std::nullopt;
}

void Store::put_module(const std::string& hash, const std::string& cubin) {
  db_.run("INSERT INTO modules (hash, cubin) VALUES (?, ?) ON CONFLICT DO NOTHING", hash,
          sqlite::Blob{cubin});
}

std::string Store::module(const std::string& hash) const {
  auto row = db_.query("SELECT cubin FROM modules WHERE hash = ?", hash);
  return row.next() ? row.blob(0) : "";
}

RowId Store::version_without_plugin(KernelSpec spec, UnixTime now) {
  spec.capture = {};
  sqlite::Transaction transaction{db_};
  const RowId version = recorded_version(spec);
  db_.run("UPDATE kernels SET imported = max(coalesce(imported, 0), ?), criteria = ? WHERE id = ?",
          now, spec.criteria_hash, version);
  transaction.commit();
  return version;
}

RowId Store::recorded_version(const KernelSpec& spec) {
  // A recording never changes what a plugin or an import has declared.
  return db_.run(
      "INSERT INTO kernels (name, contract_hash, code_hash, spec) VALUES (?, ?, ?, ?) "
      "ON CONFLICT (name, contract_hash, code_hash) "
      "DO UPDATE SET spec = iif(plugin IS NULL AND imported IS NULL AND criteria = '', "
      "excluded.spec, spec) "
      "RETURNING id",
      spec.name, hash_text(contract_hash(spec.contract)), spec.code_hash, to_column(spec));
}

}  // namespace gridtune
