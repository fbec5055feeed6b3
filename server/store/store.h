#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <type_traits>
#include <vector>

#include "base/status.h"
#include "server/store/connection.h"

namespace nearbound::store {

// Transactions on a bounded pool of connections. The other headers of this
// folder hold what runs inside them, a table each. Thread-safe.
class Store {
 public:
  using Body = absl::FunctionRef<absl::Status(Connection&)>;

  explicit Store(std::unique_ptr<Database> database)
      : database_(std::move(database)) {}

  Database& database() const { return *database_; }

  // Commits if `body` returns OK and rolls back otherwise. `body` runs at most
  // once, and must neither start a transaction nor wait for a client.
  absl::Status Read(Body body) { return Transact(Access::kRead, body); }
  absl::Status Write(Body body) { return Transact(Access::kWrite, body); }

  // Read, for a `function(connection, arguments...)` that returns a StatusOr.
  template <typename Function, typename... Arguments>
  auto Get(Function function, const Arguments&... arguments) {
    std::invoke_result_t<Function, Connection&, const Arguments&...> result;
    const absl::Status status = Read([&](Connection& db) {
      result = function(db, arguments...);
      return result.status();
    });
    if (!status.ok()) result = status;
    return result;
  }

 private:
  struct Idle {
    std::unique_ptr<Connection> connection;
    std::chrono::steady_clock::time_point since;
  };

  absl::Status Transact(Access access, Body body);
  absl::StatusOr<std::unique_ptr<Connection>> Begin(Access access);
  void Release(std::unique_ptr<Connection> connection);

  const std::unique_ptr<Database> database_;
  // Queues writers in the process, where SQLite would have them sleep and poll.
  std::mutex sole_writer_;

  std::mutex mutex_;
  std::condition_variable released_;
  std::vector<Idle> idle_;  // Longest idle first.
  size_t in_use_ = 0;
  // While the database is down, calls share one failure instead of each waiting
  // for its own.
  absl::Status connect_failure_;
  std::chrono::steady_clock::time_point next_connect_;
};

}  // namespace nearbound::store
