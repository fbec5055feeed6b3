#include "server/store/connection_pool.h"

#include "base/status.h"
#include "base/workers.h"
#include "server/runtime/log.h"

namespace nearbound::store {
namespace {

// Neither kind of transaction can shut the other out.
constexpr int kMaxReaders = kMaxConnections - 1;
constexpr int kMaxWriters = kMaxConnections * 2 / 3;

constexpr std::chrono::seconds kLongestWait{10};
constexpr std::chrono::milliseconds kReconnectPause{100};
// Each connection holds a cache, so those of a past burst go.
constexpr std::chrono::seconds kLongestIdle{20};
constexpr std::chrono::seconds kLogPause{10};

}  // namespace

absl::Status ConnectionPool::Transact(Access access, Body body) {
  absl::Status status = Acquire(access);
  if (status.ok()) {
    std::unique_ptr<Connection> connection;
    status = CatchExceptions([&]() -> absl::Status {
      RETURN_IF_ERROR(Begin(access, connection));
      RETURN_IF_ERROR(body(*connection));
      return connection->Commit();
    });
    if (connection && !status.ok()) connection->Rollback();
    if (connection && !connection->reusable()) {
      connection.reset();
      if (absl::IsUnavailable(status)) CloseIdle(access);
    }
    Release(access, std::move(connection));
  }
  if (absl::IsUnavailable(status)) LogFailure(status);
  return status;
}

absl::Status ConnectionPool::Acquire(Access access) {
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  const MutexLock lock(mutex_);
  int& users = access == Access::kRead ? readers_ : writers_;
  const int most = access == Access::kRead ? kMaxReaders : kMaxWriters;
  while (users >= most || readers_ + writers_ >= kMaxConnections) {
    RETURN_IF_ERROR(outage_);
    if (!released_.WaitUntil(mutex_, deadline)) {
      return Error(absl::StatusCode::kUnavailable,
                   "every connection to the database has been busy for %d "
                   "seconds. Try again, and check the database's load.",
                   kLongestWait.count());
    }
  }
  ++users;
  return absl::OkStatus();
}

void ConnectionPool::Release(Access access,
                             std::unique_ptr<Connection> connection) {
  const Clock::Time now = clock_.Now();
  std::unique_ptr<Connection> spare;  // Closed after the lock is released.
  const MutexLock lock(mutex_);
  std::vector<Idle>& idle = IdleFor(access);
  if (connection) idle.push_back({std::move(connection), now});
  if (!idle.empty() && now - idle.front().since > kLongestIdle) {
    spare = std::move(idle.front().connection);
    idle.erase(idle.begin());
  }
  --(access == Access::kRead ? readers_ : writers_);
  released_.SignalAll();
}

absl::Status ConnectionPool::Begin(Access access,
                                   std::unique_ptr<Connection>& connection) {
  connection = TakeIdle(access);
  if (connection) {
    absl::Status begun = connection->Begin(access);
    if (begun.ok() || connection->reusable()) return begun;
    // They may all have died with a restart of the database.
    connection.reset();
    CloseIdle(access);
  }
  ASSIGN_OR_RETURN(connection, Connect(access));
  return connection->Begin(access);
}

absl::StatusOr<std::unique_ptr<Connection>> ConnectionPool::Connect(
    Access access) {
  {
    const MutexLock lock(mutex_);
    if (!outage_.ok()) {
      if (clock_.Now() < next_connect_) return outage_;
      next_connect_ = clock_.Now() + kLongestWait;
    }
  }
  auto connection = database_.Connect(access);
  const MutexLock lock(mutex_);
  if (connection.ok() && !outage_.ok()) {
    Log(Level::kInfo, "connected to the store again");
  }
  outage_ = connection.status();
  next_connect_ = clock_.Now() + kReconnectPause;
  return connection;
}

std::unique_ptr<Connection> ConnectionPool::TakeIdle(Access access) {
  const MutexLock lock(mutex_);
  std::vector<Idle>& idle = IdleFor(access);
  if (idle.empty()) return nullptr;
  std::unique_ptr<Connection> connection = std::move(idle.back().connection);
  idle.pop_back();
  return connection;
}

void ConnectionPool::CloseIdle(Access access) {
  std::vector<Idle> closing;  // Closed after the lock is released.
  const MutexLock lock(mutex_);
  closing.swap(IdleFor(access));
}

void ConnectionPool::LogFailure(const absl::Status& status) {
  const MutexLock lock(mutex_);
  if (clock_.Now() < next_log_) return;
  next_log_ = clock_.Now() + kLogPause;
  Log(Level::kWarning, "the store is unavailable", {{"error", status}});
}

std::vector<ConnectionPool::Idle>& ConnectionPool::IdleFor(Access access) {
  // SQLite's writer keeps to one connection, as a commit on any other would
  // empty its cache.
  return idle_[access != Access::kRead && !database_.shared() ? 1 : 0];
}

}  // namespace nearbound::store
