// The thin seam under the store: all that differs between SQLite and
// PostgreSQL. Values are 64-bit integers or bytes, and reach the database only
// as the parameters $1, $2, … of constant SQL.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace nearbound::store {

using Parameter = std::variant<int64_t, std::string_view>;
using Parameters = std::initializer_list<Parameter>;

// One row of a result, valid during its visit. NULL reads as 0 or as no bytes.
class Row {
 public:
  virtual int64_t Int(int column) const = 0;
  virtual std::string_view Bytes(int column) const = 0;

 protected:
  ~Row() = default;
};

enum class Access {
  kRead,
  kWrite,
  kDelete,  // A write that frees space, and so may use the disk's reserve.
};

// Of one server, besides the one that listens for writes.
inline constexpr int kMaxConnections = 12;

// For one thread at a time. Errors are Unavailable if trying again may help,
// ResourceExhausted for a full disk, and otherwise DataLoss or Internal.
class Connection {
 public:
  using Binder = absl::FunctionRef<void(size_t run, std::vector<Parameter>&)>;
  // Returns false to skip the rest of this run's rows.
  using Visitor = absl::FunctionRef<bool(size_t run, const Row&)>;

  virtual ~Connection() = default;

  // Runs `sql` `count` times, without a round trip for each. Bound bytes must
  // last until the next call of `bind`. Returns how many rows were changed.
  virtual absl::StatusOr<int64_t> Run(const char* sql, size_t count,
                                      Binder bind, Visitor visit) = 0;

  // A read sees one moment. A write sees what was committed before each of its
  // statements, and is durable once Commit returns.
  virtual absl::Status Begin(Access access) = 0;
  virtual absl::Status Commit() = 0;
  // Also after a Begin or Commit that failed.
  virtual void Rollback() = 0;
  // Between transactions: false if it is broken, or had better be replaced.
  virtual bool reusable() const = 0;

  // A write has one savepoint, which each call moves to the present.
  virtual absl::Status SetSavepoint() = 0;
  virtual absl::Status RollbackToSavepoint() = 0;

  // Has WaitForWrite name `collection`, on every server, once this write has
  // committed. An empty name stands for all, and for the aliases.
  virtual void Announce(std::string_view collection) = 0;

  // Runs data-definition statements, in which BLOB is the type of bytes.
  virtual absl::Status Define(std::string_view statements) = 0;

  virtual absl::StatusOr<bool> HasSchema() = 0;
  // Keeps other servers from changing the schema until this write ends.
  virtual absl::Status LockSchema() = 0;

  // In a write, where the database does not do so itself: gives a bounded
  // amount of free space back to the disk, and returns how many pages. Its
  // commit also empties the log, with what was deleted, if that is older than
  // `log_life`.
  virtual absl::StatusOr<int64_t> Compact(
      std::chrono::milliseconds log_life) = 0;

  // Milliseconds since 1970, by a clock that all servers share.
  virtual absl::StatusOr<int64_t> Now() = 0;

  // Shorthands for Run.
  absl::StatusOr<int64_t> Change(const char* sql, Parameters parameters);
  absl::Status Execute(const char* sql, Parameters parameters);
  absl::StatusOr<int64_t> ChangeMany(const char* sql, size_t count,
                                     Binder bind);
  absl::Status Query(const char* sql, Parameters parameters,
                     absl::FunctionRef<bool(const Row&)> visit);
  // The first column of the first row, if there is one.
  absl::StatusOr<std::optional<int64_t>> QueryInt(const char* sql,
                                                  Parameters parameters);
  absl::StatusOr<std::optional<std::string>> QueryBytes(const char* sql,
                                                        Parameters parameters);
};

// What other servers may have written since the last WaitForWrite. It can name
// this server's own writes too.
struct Writes {
  bool waited = false;  // If not, the caller must pause before it asks again.
  bool all = false;     // Any collection may have changed.
  // Collections that were written, created or deleted, each once.
  std::vector<std::string> names;
};

class Database {
 public:
  virtual ~Database() = default;

  // Unless the database is shared, a connection for reads takes no writes, and
  // there is one for writes at a time. Thread-safe.
  virtual absl::StatusOr<std::unique_ptr<Connection>> Connect(
      Access access) = 0;

  // Whether other servers may use it too. If not, it takes one write at a time.
  virtual bool shared() const = 0;

  // Waits until another server may have committed a write, for at most
  // `timeout`. It is a hint, which a dying connection can lose. For one thread.
  virtual Writes WaitForWrite(std::chrono::milliseconds timeout) = 0;
};

// What a store's caches and buffers may hold, on a server with `memory_limit`.
constexpr size_t StoreMemoryBytes(size_t memory_limit) {
  return std::min<size_t>(memory_limit / 32 + (4 << 20), 128 << 20);
}

// Creates `folder` if need be. FailedPrecondition if a server has it already,
// or if it has lost its database.
absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(
    const std::filesystem::path& folder,
    size_t memory_bytes = StoreMemoryBytes(0));

// InvalidArgument if libpq cannot parse `url`. Does not connect yet.
absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& url);

}  // namespace nearbound::store
