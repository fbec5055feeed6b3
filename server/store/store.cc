#include "server/store/store.h"

#include "base/workers.h"

namespace nearbound::store {
namespace {

constexpr size_t kMaxConnections = 12;
constexpr std::chrono::milliseconds kReconnectPause{100};
// Each connection holds a cache of megabytes, so those of a past burst go.
constexpr std::chrono::seconds kLongestIdle{20};

}  // namespace

absl::Status Store::Transact(Access access, Body body) {
  std::unique_lock writer(sole_writer_, std::defer_lock);
  if (access == Access::kWrite && !database_->shared()) writer.lock();
  {
    std::unique_lock lock(mutex_);
    released_.wait(lock, [this] { return in_use_ < kMaxConnections; });
    ++in_use_;
  }
  std::unique_ptr<Connection> connection;
  absl::Status status = CatchExceptions([&]() -> absl::Status {
    ASSIGN_OR_RETURN(connection, Begin(access));
    RETURN_IF_ERROR(body(*connection));
    return connection->Commit(access);
  });
  if (!status.ok() && connection && !connection->Rollback()) connection.reset();
  Release(std::move(connection));
  return status;
}

absl::StatusOr<std::unique_ptr<Connection>> Store::Begin(Access access) {
  // An idle connection may have died with a restart of the database.
  std::unique_lock lock(mutex_);
  while (!idle_.empty()) {
    std::unique_ptr<Connection> connection = std::move(idle_.back().connection);
    idle_.pop_back();
    lock.unlock();
    if (connection->Begin(access).ok()) return connection;
    connection.reset();
    lock.lock();
  }
  if (std::chrono::steady_clock::now() < next_connect_) return connect_failure_;
  lock.unlock();

  auto connection = database_->Connect();
  if (!connection.ok()) {
    lock.lock();
    next_connect_ = std::chrono::steady_clock::now() + kReconnectPause;
    return connect_failure_ = connection.status();
  }
  RETURN_IF_ERROR((*connection)->Begin(access));
  return connection;
}

void Store::Release(std::unique_ptr<Connection> connection) {
  const auto now = std::chrono::steady_clock::now();
  std::unique_ptr<Connection> spare;  // Closed after the lock is released.
  const std::lock_guard lock(mutex_);
  if (connection) idle_.push_back({std::move(connection), now});
  if (!idle_.empty() && now - idle_.front().since > kLongestIdle) {
    spare = std::move(idle_.front().connection);
    idle_.erase(idle_.begin());
  }
  --in_use_;
  released_.notify_one();
}

}  // namespace nearbound::store
