#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "server/store/connection.h"

namespace nearbound::store {

absl::Status DiskIsFull();

// Statements and transactions on a SQLite file.
class SqliteConnection : public Connection {
 public:
  ~SqliteConnection() override;

  absl::Status Open(const std::filesystem::path& file, size_t cache_bytes);

  absl::StatusOr<int64_t> Run(const char* sql, size_t count, Binder bind,
                              Visitor visit) override;
  absl::Status Begin(Access access) override;
  absl::Status Commit() override { return Execute("COMMIT", {}); }
  void Rollback() override;
  bool reusable() const override;
  absl::Status SetSavepoint() override;
  absl::Status RollbackToSavepoint() override;
  void Announce(std::string_view) override {}
  absl::Status Define(std::string_view statements) override;
  absl::StatusOr<bool> HasSchema() override;
  absl::Status LockSchema() override { return absl::OkStatus(); }
  absl::StatusOr<int64_t> Compact(std::chrono::milliseconds) override {
    return 0;
  }
  absl::StatusOr<int64_t> Now() override;

  // The number that a PRAGMA statement yields.
  absl::StatusOr<int64_t> Pragma(const char* sql);

  // Outside a transaction: moves the log into the database and cuts it to
  // nothing. Unavailable if a long read stands in the way.
  absl::Status EmptyLog();

 protected:
  sqlite3* handle() const { return handle_; }

  bool ran_out_of_space_ = false;  // Set by an error that may mean so.

 private:
  absl::StatusOr<sqlite3_stmt*> Prepare(const char* sql);
  absl::Status Check(int result);

  sqlite3* handle_ = nullptr;
  absl::flat_hash_map<std::string, sqlite3_stmt*> statements_;
  bool has_savepoint_ = false;
};

}  // namespace nearbound::store
