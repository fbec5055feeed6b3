// The thin seam under the store: all that differs between SQLite and
// PostgreSQL. Values are 64-bit integers or bytes, and reach the database only
// as the parameters $1, $2, … of constant SQL.
#pragma once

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

enum class Access { kRead, kWrite };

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
  virtual absl::Status Commit(Access access) = 0;
  // False if the connection is no longer usable.
  virtual bool Rollback() = 0;

  // Has WaitForWrite name `collection`, on every server, once this write has
  // committed.
  virtual void Announce(std::string_view collection) = 0;

  // Runs data-definition statements, in which BLOB is the type of bytes.
  virtual absl::Status Define(std::string_view statements) = 0;

  // Keeps other servers from changing the schema until this write ends, and
  // tells whether there is one.
  virtual absl::StatusOr<bool> LockSchema() = 0;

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

  // Thread-safe.
  virtual absl::StatusOr<std::unique_ptr<Connection>> Connect() = 0;

  // Whether other servers may use it too. If not, it takes one write at a time.
  virtual bool shared() const = 0;

  // Waits until another server may have committed a write, for at most
  // `timeout`. It is a hint, which a dying connection can lose. For one thread.
  virtual Writes WaitForWrite(std::chrono::milliseconds timeout) = 0;
};

// Creates `folder` if need be. FailedPrecondition if a server has it already.
absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(
    const std::filesystem::path& folder);

// InvalidArgument if libpq cannot parse `url`. Does not connect yet.
absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& url);

}  // namespace nearbound::store
