#include "db/sqlite.hpp"

#include <sqlite3.h>

#include <cstring>
#include <fstream>

namespace gridtune::sqlite {
namespace {

/// The daemon is the only writer, so it waits only for someone's `sqlite3` shell or backup.
constexpr int busy_timeout_ms = 2000;

void check(sqlite3* connection, int code) {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) {
    return;
  }
  const std::string path = sqlite3_db_filename(connection, "main");
  const std::string reason = sqlite3_errmsg(connection);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    std::ofstream{suspect_marker(path)} << reason << '\n';
    throw Corrupt("the database {} is damaged ({}); after `gridtune stop`, it will be set aside",
                  path, reason);
  }
  if (code == SQLITE_FULL) {
    throw Error("cannot write the database {}: the disk is full; free some space and try again",
                path);
  }
  if (const int cause = sqlite3_system_errno(connection); code == SQLITE_IOERR && cause != 0) {
    throw Error("cannot use the database {}: {} ({})", path, reason, std::strerror(cause));
  }
  throw Error("cannot use the database {}: {}{}", path, reason,
              code == SQLITE_IOERR ? "; the disk may be full, or over its quota" : "");
}

}  // namespace

Statement::Statement(sqlite3* connection, std::string_view sql, StatementHandle& spare)
    : connection_(connection), spare_(&spare), statement_(std::move(spare)) {
  if (!statement_) {
    sqlite3_stmt* statement = nullptr;
    check(connection_, sqlite3_prepare_v2(connection_, sql.data(), static_cast<int>(sql.size()),
                                          &statement, nullptr));
    statement_.reset(statement);
  }
}

Statement::~Statement() {
  if (statement_) {
    reset();
    sqlite3_clear_bindings(statement_.get());
    *spare_ = std::move(statement_);
  }
}

bool Statement::next() {
  const int code = sqlite3_step(statement_.get());
  check(connection_, code);
  return code == SQLITE_ROW;
}

bool Statement::is_null(int column) const {
  return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

double Statement::real(int column) const { return sqlite3_column_double(statement_.get(), column); }

std::string Statement::text(int column) const {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
  const auto length = static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column));
  return bytes != nullptr ? std::string(bytes, length) : std::string();
}

std::string Statement::blob(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {bytes, bytes + sqlite3_column_bytes(statement_.get(), column)};
}

std::optional<std::int64_t> Statement::optional_integer(int column) const {
  return is_null(column) ? std::nullopt : std::optional{integer(column)};
}

void Statement::reset() { sqlite3_reset(statement_.get()); }

void Statement::put(int index, std::nullopt_t) {
  check(connection_, sqlite3_bind_null(statement_.get(), index));
}

void Statement::put(int index, double value) {
  check(connection_, sqlite3_bind_double(statement_.get(), index, value));
}

void Statement::put(int index, std::string_view value) {
  // A null pointer would bind NULL rather than empty text.
  check(connection_, sqlite3_bind_text64(statement_.get(), index, value.empty() ? "" : value.data(),
                                         value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::put(int index, Blob value) {
  check(connection_, sqlite3_bind_blob64(statement_.get(), index, value.bytes.data(),
                                         value.bytes.size(), SQLITE_TRANSIENT));
}

void Statement::put_integer(int index, std::int64_t value) {
  check(connection_, sqlite3_bind_int64(statement_.get(), index, value));
}

Connection::Connection(const std::string& path) : connection_(nullptr, sqlite3_close_v2) {
  sqlite3* connection = nullptr;
  const int code =
      sqlite3_open_v2(path.c_str(), &connection,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  if (code != SQLITE_OK) {
    throw Error("cannot open the database {}: {}", path, sqlite3_errstr(code));
  }
  sqlite3_busy_timeout(connection, busy_timeout_ms);
}

std::optional<Connection> Connection::open_another() const {
  int moved = 0;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  if (Statement mode = query("PRAGMA journal_mode");
      moved != 0 || !mode.next() || mode.text(0) != "wal") {
    return std::nullopt;
  }
  Connection another{sqlite3_db_filename(connection_.get(), "main")};
  another.execute(fmt::format("PRAGMA synchronous = {}; PRAGMA foreign_keys = {}",
                              run("PRAGMA synchronous"), run("PRAGMA foreign_keys")));
  return another;
}

void Connection::execute(const std::string& sql) const {
  check(connection_.get(), sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

StatementHandle& Connection::spare_for(std::string_view sql) const {
  auto found = spares_.find(sql);
  if (found == spares_.end()) {
    found = spares_.emplace(sql, StatementHandle{nullptr, sqlite3_finalize}).first;
  }
  return found->second;
}

std::int64_t Connection::changes() const { return sqlite3_total_changes64(connection_.get()); }

void Connection::copy_from(const Connection& source) {
  sqlite3* const target = connection_.get();
  sqlite3_backup* backup = sqlite3_backup_init(target, "main", source.connection_.get(), "main");
  if (backup == nullptr) {
    check(target, sqlite3_errcode(target));
  }
  // Only the step tells of a busy database, and only the finish sets the error's text.
  const int stepped = sqlite3_backup_step(backup, -1);
  check(target, sqlite3_backup_finish(backup));
  check(target, stepped);
}

Transaction::Transaction(const Connection& connection, Kind kind)
    : connection_(connection), open_(sqlite3_get_autocommit(connection.connection_.get()) != 0) {
  if (open_) {
    connection_.execute(kind == Kind::writes ? "BEGIN IMMEDIATE" : "BEGIN");
  }
}

Transaction::~Transaction() {
  if (open_) {
    // This fails, harmlessly, if a full disk has made SQLite roll back already.
    sqlite3_exec(connection_.connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Transaction::commit() {
  if (open_) {
    connection_.execute("COMMIT");
    open_ = false;
  }
}

}  // namespace gridtune::sqlite
