#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "server/store/connection.h"

namespace nearbound::store {
namespace {

// Pages of 32 KiB hold vectors without overflow chains, which doubles the speed
// of inserts. The size takes effect only in a new file. FULL syncs each commit.
constexpr char kSettings[] = R"(
    PRAGMA busy_timeout = 10000;
    PRAGMA page_size = 32768;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = OFF;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -8192;
    PRAGMA journal_size_limit = 67108864;)";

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

class SqliteConnection final : public Connection {
 public:
  ~SqliteConnection() override {
    for (const auto& [sql, statement] : statements_)
      sqlite3_finalize(statement);
    sqlite3_close(handle_);
  }

  absl::Status Open(const std::filesystem::path& file) {
    RETURN_IF_ERROR(Check(sqlite3_open_v2(
        file.c_str(), &handle_,
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
        nullptr)));
    return Define(kSettings);
  }

  absl::StatusOr<int64_t> Run(const char* sql, size_t count, Binder bind,
                              Visitor visit) override {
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

  absl::Status Begin(Access access) override {
    return Execute(access == Access::kWrite ? "BEGIN IMMEDIATE" : "BEGIN", {});
  }

  absl::Status Commit(Access) override { return Execute("COMMIT", {}); }

  bool Rollback() override {
    // SQLite has already rolled back after some errors, such as a full disk.
    return sqlite3_get_autocommit(handle_) != 0 || Execute("ROLLBACK", {}).ok();
  }

  void Announce(std::string_view) override {}

  absl::Status Define(std::string_view statements) override {
    return Check(sqlite3_exec(handle_, std::string(statements).c_str(), nullptr,
                              nullptr, nullptr));
  }

  absl::StatusOr<bool> LockSchema() override {
    ASSIGN_OR_RETURN(
        const auto found,
        QueryInt("SELECT 1 FROM sqlite_schema WHERE name = 'meta'", {}));
    return found.has_value();
  }

  absl::StatusOr<int64_t> Now() override {
    return absl::ToUnixMillis(absl::Now());
  }

 private:
  absl::StatusOr<sqlite3_stmt*> Prepare(const char* sql) {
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

  absl::Status Check(int result) const {
    using enum absl::StatusCode;
    switch (result) {
      case SQLITE_OK:
      case SQLITE_ROW:
      case SQLITE_DONE:
        return absl::OkStatus();
      case SQLITE_FULL:
        return absl::ResourceExhaustedError(
            "the disk that holds the data folder is full; nothing was written. "
            "Free some space and try again.");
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

  sqlite3* handle_ = nullptr;
  absl::flat_hash_map<std::string, sqlite3_stmt*> statements_;
};

class SqliteDatabase final : public Database {
 public:
  SqliteDatabase(std::filesystem::path file, int locked_folder)
      : file_(std::move(file)), locked_folder_(locked_folder) {}

  ~SqliteDatabase() override { close(locked_folder_); }

  absl::StatusOr<std::unique_ptr<Connection>> Connect() override {
    auto connection = std::make_unique<SqliteConnection>();
    RETURN_IF_ERROR(connection->Open(file_));
    return connection;
  }

  bool shared() const override { return false; }

  Writes WaitForWrite(std::chrono::milliseconds) override { return {}; }

 private:
  const std::filesystem::path file_;
  const int locked_folder_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(
    const std::filesystem::path& folder) {
  std::error_code error;
  if (std::filesystem::create_directories(folder, error)) {
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all,
                                 error);
  }
  const int descriptor =
      error ? -1 : open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) {
    return FailedPrecondition("cannot use the data folder \"%s\": %s",
                              folder.string(),
                              error ? error.message() : std::strerror(errno));
  }
  // Absolute, because SQLite reads a name that starts with "file:" as a URI.
  auto database = std::make_unique<SqliteDatabase>(
      std::filesystem::absolute(folder) / "nearbound.db", descriptor);
  // The kernel drops the lock when its holder dies, so none is ever stale.
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    return FailedPrecondition(
        "the data folder \"%s\" is in use by another server. Stop that one, "
        "choose another --data, or share a store through --postgres.",
        folder.string());
  }
  return database;
}

}  // namespace nearbound::store
