#pragma once

#include <memory>
#include <string_view>
#include <type_traits>

#include "base/clock.h"
#include "base/status.h"
#include "server/store/connection_pool.h"
#include "server/store/write_queue.h"

namespace nearbound::store {

// Transactions on one database. The other headers of this folder hold what runs
// inside them, a table each. Thread-safe.
class Store {
 public:
  using Body = ConnectionPool::Body;

  explicit Store(std::unique_ptr<Database> database,
                 const Clock& clock = Clock::Real())
      : database_(std::move(database)),
        pool_(*database_, clock),
        writes_(pool_) {}

  Database& database() const { return *database_; }

  // Commits if `body` returns OK and rolls back otherwise. `body` runs at most
  // once, and must neither start a transaction nor wait for a client. A write
  // that is Unavailable may still have been committed.
  absl::Status Read(Body body) { return pool_.Transact(Access::kRead, body); }
  absl::Status Write(Body body, Access access = Access::kWrite);

  // A write to `collection`, in turn with this server's others to it. Small
  // ones share a transaction, so `body` may run on another caller's thread.
  absl::Status Write(std::string_view collection, const WriteOptions& options,
                     WriteQueue::Body body);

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
  const std::unique_ptr<Database> database_;
  ConnectionPool pool_;
  WriteQueue writes_;
};

}  // namespace nearbound::store
