// Owners for SQLite's handles. Values reach SQL only as bound parameters.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/model/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace gridtune::sqlite {

/// The file is damaged, or is no database.
class Corrupt : public Error {
 public:
  using Error::Error;
};

/// Names the file that is left beside a database once damage is seen in it, so that the next start
/// checks it in full.
inline std::string suspect_marker(const std::string& path) { return path + ".suspect"; }

struct Blob {
  std::string_view bytes;
};

using StatementHandle = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

/// A prepared statement, which must not outlive its connection.
class Statement {
 public:
  /// Reuses `spare`, a prepared form of `sql`, unless that is null. The destructor puts the
  /// statement back there.
  Statement(sqlite3* connection, std::string_view sql, StatementHandle& spare);
  Statement(Statement&&) noexcept = default;
  Statement& operator=(Statement&&) = delete;
  ~Statement();

  /// Starts the statement over, with these parameters.
  template <class... Values>
  Statement& bind(const Values&... values) {
    reset();
    [[maybe_unused]] int index = 0;
    (put(++index, values), ...);
    return *this;
  }

  /// Steps on; false once there is no further row.
  bool next();

  /// Steps to the end, and returns what `read` makes of each row.
  template <class Read>
  auto all(const Read& read) {
    std::vector<decltype(read(*this))> values;
    while (next()) {
      values.push_back(read(*this));
    }
    return values;
  }

  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] double real(int column) const;
  [[nodiscard]] std::string text(int column) const;
  [[nodiscard]] std::string blob(int column) const;
  [[nodiscard]] std::optional<std::int64_t> optional_integer(int column) const;

 private:
  void reset();
  void put(int index, std::nullopt_t);
  void put(int index, double value);
  void put(int index, std::string_view value);
  void put(int index, Blob value);
  void put_integer(int index, std::int64_t value);
  void put(int index, std::integral auto value) {
    put_integer(index, static_cast<std::int64_t>(value));
  }
  template <class T>
  void put(int index, const std::optional<T>& value) {
    value ? put(index, *value) : put(index, std::nullopt);
  }

  sqlite3* connection_;
  StatementHandle* spare_;
  StatementHandle statement_;
};

class Connection {
 public:
  /// Creates the file if it is missing. One thread at a time may use a connection.
  explicit Connection(const std::string& path);

  /// A second connection, which can write while this one reads. None without WAL, or if the file
  /// has been moved or deleted.
  [[nodiscard]] std::optional<Connection> open_another() const;

  /// Runs any number of statements, without parameters.
  void execute(const std::string& sql) const;

  /// A count that grows with each row that this connection inserts, updates or deletes.
  [[nodiscard]] std::int64_t changes() const;

  /// Replaces all that this database holds, in one transaction.
  void copy_from(const Connection& source);

  template <class... Values>
  [[nodiscard]] Statement query(std::string_view sql, const Values&... values) const {
    Statement statement{connection_.get(), sql, spare_for(sql)};
    statement.bind(values...);
    return statement;
  }

  /// Runs a statement to its end. Returns the first column of its last row, or 0 if it has none.
  template <class... Values>
  std::int64_t run(std::string_view sql, const Values&... values) const {
    std::int64_t value = 0;
    for (Statement statement = query(sql, values...); statement.next();) {
      value = statement.integer(0);
    }
    return value;
  }

 private:
  friend class Transaction;

  StatementHandle& spare_for(std::string_view sql) const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  // Preparing a query takes many times as long as running it.
  mutable std::map<std::string, StatementHandle, std::less<>> spares_;
};

/// A transaction rolls back unless it is committed. A nested one is part of the outer one.
class Transaction {
 public:
  /// A read transaction sees the database as it was at its first query, and blocks no writer.
  enum class Kind : std::uint8_t { writes, reads };

  explicit Transaction(const Connection& connection, Kind kind = Kind::writes);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  const Connection& connection_;
  bool open_;
};

// SQLite opens files by name. A layer under it (a VFS) lets it use a descriptor instead, so that
// the daemon can write a backup in a folder that only its caller may enter.

/// The name by which any new connection opens the regular file `descriptor`. It takes no locks,
/// keeps its journal in memory, and leaves the descriptor open.
std::string descriptor_name(int descriptor);

/// The `errno` of this thread's last failed write to such a file, or 0. Asking resets it.
int take_write_error();

/// From now on, new connections keep the index of a write-ahead log in memory and not in a file.
/// They lock other processes out of their database.
void keep_wal_index_in_memory();

}  // namespace gridtune::sqlite
