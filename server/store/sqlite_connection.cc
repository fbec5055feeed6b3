#include "server/store/sqlite_connection.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "server/store/sqlite_vfs.h"

namespace nearbound::store {
namespace {

constexpr int kLockWaitMillis = 5000;
constexpr int kReaderWaitMillis = 250;

// FULL syncs each commit. secure_delete zeroes what is deleted or replaced.
constexpr char kSettings[] = R"(
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA journal_size_limit = 67108864;
    PRAGMA cache_size = -%d;
    PRAGMA max_page_count = %d;)";

class SqliteRow final : public Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  int64_t Int(int column) const override {
    return sqlite3_column_int64(statement_, column);
  }

  std::string_view Bytes(int column) const override {
    const void* data = sqlite3_column_blob(statement_, column);
    return {static_cast<const char*>(data),
            static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  sqlite3_stmt* statement_;
};

int Bind(sqlite3_stmt* statement, int index, const Parameter& parameter) {
  if (const auto* number = std::get_if<int64_t>(&parameter)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  // A null pointer would bind NULL rather than no bytes.
  const auto bytes = std::get<std::string_view>(parameter);
  return sqlite3_bind_blob64(statement, index,
                             bytes.empty() ? "" : bytes.data(), bytes.size(),
                             SQLITE_STATIC);
}

}  // namespace

absl::Status DiskIsFull() {
  return absl::ResourceExhaustedError(
      "the disk that holds the data folder is full; nothing was written. Free "
      "some space, delete a collection, or delete items a few hundred at a "
      "time.");
}

SqliteConnection::~SqliteConnection() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

absl::Status SqliteConnection::Open(const std::filesystem::path& file,
                                    size_t cache_bytes) {
  RETURN_IF_ERROR(Check(sqlite3_open_v2(
      file.c_str(), &handle_,
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
      BlankingVfs())));
  sqlite3_busy_timeout(handle_, kLockWaitMillis);
  return Define(absl::StrFormat(kSettings, cache_bytes >> 10, kMaxSqlitePages));
}

absl::StatusOr<int64_t> SqliteConnection::Run(const char* sql, size_t count,
                                              Binder bind, Visitor visit) {
  ASSIGN_OR_RETURN(sqlite3_stmt* const statement, Prepare(sql));
  const int64_t changes_before = sqlite3_total_changes64(handle_);
  std::vector<Parameter> parameters;
  for (size_t run = 0; run < count; ++run) {
    const absl::Cleanup reset = [&] { sqlite3_reset(statement); };
    bind(run, parameters);
    for (int i = 0; i < parameters.size(); ++i) {
      RETURN_IF_ERROR(Check(Bind(statement, i + 1, parameters[i])));
    }
    int result = sqlite3_step(statement);
    while (result == SQLITE_ROW && visit(run, SqliteRow(statement))) {
      result = sqlite3_step(statement);
    }
    RETURN_IF_ERROR(Check(result));
  }
  return sqlite3_total_changes64(handle_) - changes_before;
}

absl::Status SqliteConnection::Begin(Access access) {
  has_savepoint_ = false;
  return Execute(access == Access::kRead ? "BEGIN" : "BEGIN IMMEDIATE", {});
}

void SqliteConnection::Rollback() {
  // SQLite has already rolled back after some errors, such as a full disk.
  if (!reusable()) Execute("ROLLBACK", {}).IgnoreError();
}

bool SqliteConnection::reusable() const {
  return sqlite3_get_autocommit(handle_) != 0;
}

absl::Status SqliteConnection::SetSavepoint() {
  if (std::exchange(has_savepoint_, true)) {
    RETURN_IF_ERROR(Execute("RELEASE latest", {}));
  }
  return Execute("SAVEPOINT latest", {});
}

absl::Status SqliteConnection::RollbackToSavepoint() {
  return Execute("ROLLBACK TO latest", {});
}

absl::Status SqliteConnection::Define(std::string_view statements) {
  return Check(sqlite3_exec(handle_, std::string(statements).c_str(), nullptr,
                            nullptr, nullptr));
}

absl::StatusOr<bool> SqliteConnection::HasSchema() {
  ASSIGN_OR_RETURN(
      const auto found,
      QueryInt("SELECT 1 FROM sqlite_schema WHERE name = 'meta'", {}));
  return found.has_value();
}

absl::StatusOr<int64_t> SqliteConnection::Now() {
  return absl::ToUnixMillis(absl::Now());
}

absl::StatusOr<int64_t> SqliteConnection::Pragma(const char* sql) {
  ASSIGN_OR_RETURN(const auto number, QueryInt(sql, {}));
  return number.value_or(0);
}

absl::Status SqliteConnection::EmptyLog() {
  sqlite3_busy_timeout(handle_, kReaderWaitMillis);
  absl::Status emptied = Check(sqlite3_wal_checkpoint_v2(
      handle_, "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr));
  sqlite3_busy_timeout(handle_, kLockWaitMillis);
  return emptied;
}

absl::StatusOr<sqlite3_stmt*> SqliteConnection::Prepare(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr) {
    // SQLite numbers $N by first appearance, and ?N by N.
    std::string text = sql;
    std::ranges::replace(text, '$', '?');
    RETURN_IF_ERROR(Check(sqlite3_prepare_v3(handle_, text.c_str(), -1,
                                             SQLITE_PREPARE_PERSISTENT,
                                             &statement, nullptr)));
  }
  return statement;
}

absl::Status SqliteConnection::Check(int result) {
  ran_out_of_space_ |= result == SQLITE_FULL || result == SQLITE_IOERR;
  using enum absl::StatusCode;
  switch (result) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
      return absl::OkStatus();
    case SQLITE_FULL:
      return DiskIsFull();
    case SQLITE_NOMEM:
      return absl::ResourceExhaustedError("SQLite is out of memory");
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
      return Error(kUnavailable,
                   "cannot use the data folder: %s (%s). Check its disk, "
                   "permissions and quota.",
                   sqlite3_errmsg(handle_),
                   std::strerror(sqlite3_system_errno(handle_)));
    case SQLITE_BUSY:
      return absl::UnavailableError(
          "another program holds a lock on the SQLite database");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return Error(kDataLoss,
                   "the SQLite database is damaged (%s). Restore a backup.",
                   sqlite3_errmsg(handle_));
    default:
      return Error(kInternal, "SQLite: %s", sqlite3_errmsg(handle_));
  }
}

}  // namespace nearbound::store
