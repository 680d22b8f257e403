#include "store.hpp"

#include "schema.hpp"

namespace gridtune {

Store::Store(const std::string& path) : Store(open_database(path, migrations())) {}

Store::Store(OpenDatabase opened)
    : db_(std::move(opened.connection)), notice_(std::move(opened.notice)) {}

bool Store::is_new() const { return db_.run("SELECT EXISTS (SELECT 1 FROM kernels)") == 0; }

StoreCounts Store::counts() const {
  const auto count = [this](const char* sql) { return static_cast<std::uint64_t>(db_.run(sql)); };
  return {count("SELECT count(*) FROM plugins"),
          count("SELECT count(*) FROM kernels WHERE plugin IS NOT NULL"),
          count("SELECT count(*) FROM served"), schedule_count()};
}

void Store::atomically(const std::function<void()>& changes) {
  sqlite::Transaction transaction{db_};
  changes();
  transaction.commit();
}

}  // namespace gridtune
