#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"
#include "server/store/connection.h"

namespace nearbound::store {

// Runs transactions on at most kMaxConnections connections. Thread-safe.
class ConnectionPool {
 public:
  using Body = absl::FunctionRef<absl::Status(Connection&)>;

  // Both must outlive the pool.
  ConnectionPool(Database& database, const Clock& clock)
      : database_(database), clock_(clock) {}

  // Commits if `body` returns OK and rolls back otherwise. Unavailable if no
  // connection comes free in seconds, and at once during an outage.
  absl::Status Transact(Access access, Body body);

 private:
  struct Idle {
    std::unique_ptr<Connection> connection;
    Clock::Time since;
  };

  absl::Status Acquire(Access access);
  void Release(Access access, std::unique_ptr<Connection> connection);
  // Leaves a transaction open on `connection`, if it returns OK.
  absl::Status Begin(Access access, std::unique_ptr<Connection>& connection);
  absl::StatusOr<std::unique_ptr<Connection>> Connect(Access access);
  std::unique_ptr<Connection> TakeIdle(Access access);
  void CloseIdle(Access access);
  void LogFailure(const absl::Status& status);

  // Longest idle first.
  std::vector<Idle>& IdleFor(Access access)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Database& database_;
  const Clock& clock_;

  Mutex mutex_;
  CondVar released_;
  std::array<std::vector<Idle>, 2> idle_ ABSL_GUARDED_BY(mutex_);
  int readers_ ABSL_GUARDED_BY(mutex_) = 0;
  int writers_ ABSL_GUARDED_BY(mutex_) = 0;
  // While the database is down, one call at a time tries to connect, and the
  // others share the last failure instead of each waiting for its own.
  absl::Status outage_ ABSL_GUARDED_BY(mutex_);
  Clock::Time next_connect_ ABSL_GUARDED_BY(mutex_);
  Clock::Time next_log_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound::store
