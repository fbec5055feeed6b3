// Group commit, after LevelDB's DBImpl::Write: the write at the head of a queue
// also runs the small ones behind it, in one transaction with one sync.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "server/store/collections.h"
#include "server/store/connection_pool.h"

namespace nearbound::store {

struct WriteOptions {
  // Whether it changes so few rows that it may share a transaction.
  bool small = false;
  Access access = Access::kWrite;
};

// Thread-safe.
class WriteQueue {
 public:
  using Body = absl::FunctionRef<absl::Status(Connection&, VersionBatch&)>;

  explicit WriteQueue(ConnectionPool& pool) : pool_(pool) {}

  // Runs `body` at most once, perhaps on another caller's thread, after the
  // earlier writes with that `key`. Returns once its transaction has ended. If
  // it fails, it leaves nothing behind and the others go on, unless the store
  // is at fault: Unavailable fails every write that waits with it.
  absl::Status Write(std::string_view key, const WriteOptions& options,
                     Body body);

 private:
  struct Waiter;

  absl::Status Commit(std::span<Waiter* const> group);

  ConnectionPool& pool_;
  Mutex mutex_;
  // None is empty. The first of each is running.
  std::map<std::string, std::vector<Waiter*>> queues_ ABSL_GUARDED_BY(mutex_);
  // The queue of the last commit, and its length when that ended.
  std::string last_key_ ABSL_GUARDED_BY(mutex_);
  size_t last_writers_ ABSL_GUARDED_BY(mutex_) = 0;
  std::chrono::steady_clock::time_point last_commit_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound::store
