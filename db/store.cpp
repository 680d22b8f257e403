#include "db/store.hpp"

namespace gridtune {

Store::Store(const std::string& path, bool was_in_use)
    : Store(open_database(path, migrations(), was_in_use)) {}

Store::Store(OpenDatabase opened)
    : db_(std::move(opened.connection)), notice_(std::move(opened.notice)) {
  // Or the journal would keep the size of the largest import.
  db_.execute("PRAGMA journal_size_limit = 16777216");
}

bool Store::is_new() const { return db_.run("SELECT EXISTS (SELECT 1 FROM kernels)") == 0; }

bool Store::has_measured_winners() const {
  return db_.run(
             "SELECT EXISTS (SELECT 1 FROM served JOIN devices ON devices.id = device "
             "WHERE NOT replayed)") != 0;
}

StoreCounts Store::counts() const {
  if (counted_at_ != db_.changes()) {
    const auto count = [this](const char* sql) { return static_cast<std::uint64_t>(db_.run(sql)); };
    counts_ = {count("SELECT count(*) FROM plugins"),
               count("SELECT count(*) FROM kernels WHERE plugin IS NOT NULL"),
               count("SELECT count(*) FROM served"), count("SELECT count(*) FROM schedules")};
    counted_at_ = db_.changes();
  }
  return counts_;
}

std::optional<Store> Store::open_another() const {
  std::optional<sqlite::Connection> another = db_.open_another();
  return another ? std::optional{Store{OpenDatabase{std::move(*another)}}} : std::nullopt;
}

void Store::adopt_counts(const StoreCounts& counts) {
  counts_ = counts;
  counted_at_ = db_.changes();
}

void Store::in_snapshot(const std::function<void()>& reads) const {
  sqlite::Transaction transaction{db_, sqlite::Transaction::Kind::reads};
  reads();
  transaction.commit();
}

void Store::replace_with(const std::string& path) {
  counted_at_.reset();
  db_.copy_from(sqlite::Connection{path});
}

std::optional<bool> Store::is_switched_on(const std::string& name) const {
  auto row = db_.query("SELECT \"on\" FROM switches WHERE name = ?", name);
  return row.next() ? std::optional{row.integer(0) != 0} : std::nullopt;
}

void Store::set_switch(const std::string& name, bool on) {
  db_.run("INSERT OR REPLACE INTO switches VALUES (?, ?)", name, on);
}

void Store::atomically(const std::function<void()>& changes) {
  sqlite::Transaction transaction{db_};
  changes();
  transaction.commit();
}

}  // namespace gridtune
