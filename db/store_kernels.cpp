// Plugins, and the versions of their kernels.
#include "column_text.hpp"
#include "store.hpp"
#include "text.hpp"

namespace gridtune {
namespace {

std::vector<std::string> first_column(sqlite::Statement rows) {
  std::vector<std::string> texts;
  while (rows.next()) {
    texts.push_back(rows.text(0));
  }
  return texts;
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
    db_.run(
        "INSERT INTO kernels (name, contract_hash, code_hash, spec, plugin) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (name, contract_hash, code_hash) "
        "DO UPDATE SET spec = excluded.spec, plugin = excluded.plugin",
        spec.name, hash_text(contract_hash(spec.contract)), spec.code_hash, to_column(spec), id);
  }
  transaction.commit();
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
  std::vector<PluginInfo> plugins;
  for (auto row = db_.query("SELECT name, path, id, added FROM plugins ORDER BY name");
       row.next();) {
    plugins.push_back(
        {row.text(0), row.text(1),
         first_column(
             db_.query("SELECT name FROM kernels WHERE plugin = ? ORDER BY name", row.integer(2))),
         row.integer(3)});
  }
  return plugins;
}

std::vector<std::string> Store::plugin_copies() const {
  return first_column(db_.query("SELECT copy FROM plugins"));
}

std::vector<std::string> Store::registered_kernels() const {
  return first_column(db_.query("SELECT name FROM kernels WHERE plugin IS NOT NULL ORDER BY name"));
}

std::vector<std::string> Store::known_kernels(const std::string& after, int limit) const {
  return first_column(
      db_.query("SELECT DISTINCT name FROM kernels AS k WHERE name > ? "
                "AND (plugin IS NOT NULL OR EXISTS (SELECT 1 FROM served WHERE kernel = k.id)) "
                "ORDER BY name LIMIT ?",
                after, limit));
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

void Store::put_module(const std::string& hash, const std::string& cubin) {
  db_.run("INSERT INTO modules (hash, cubin) VALUES (?, ?) ON CONFLICT DO NOTHING", hash,
          sqlite::Blob{cubin});
}

std::string Store::module(const std::string& hash) const {
  auto row = db_.query("SELECT cubin FROM modules WHERE hash = ?", hash);
  return row.next() ? row.blob(0) : "";
}

RowId Store::recorded_version(const KernelSpec& spec) {
  // A recording never changes what a plugin or an import has declared.
  return db_.run(
      "INSERT INTO kernels (name, contract_hash, code_hash, spec) VALUES (?, ?, ?, ?) "
      "ON CONFLICT (name, contract_hash, code_hash) "
      "DO UPDATE SET spec = iif(plugin IS NULL AND imported IS NULL, excluded.spec, spec) "
      "RETURNING id",
      spec.name, hash_text(contract_hash(spec.contract)), spec.code_hash, to_column(spec));
}

}  // namespace gridtune
