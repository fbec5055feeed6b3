#include "server/store/write_queue.h"

#include "base/status.h"
#include "base/workers.h"

namespace nearbound::store {
namespace {

// PostgreSQL slows down past 64 savepoints in a transaction.
constexpr size_t kMaxGroup = 60;

// From the end of one commit. A writer that is alone never waits.
constexpr std::chrono::milliseconds kLongestGathering{2};

bool MayShare(const WriteOptions& a, const WriteOptions& b) {
  return a.small && b.small && a.access == b.access;
}

}  // namespace

struct WriteQueue::Waiter {
  WriteOptions options;
  Body body;
  absl::Status status;
  bool done = false;
  size_t expected =
      0;  // The length of the queue that it waits for, if it leads.
  CondVar turn;
};

absl::Status WriteQueue::Write(std::string_view key,
                               const WriteOptions& options, Body body) {
  Waiter self = {options, body};
  const std::string name(key);
  std::vector<Waiter*> group = {&self};
  {
    const MutexLock lock(mutex_);
    std::vector<Waiter*>& queue = queues_[name];
    queue.push_back(&self);
    if (queue.size() == queue.front()->expected) queue.front()->turn.Signal();
    while (!self.done && queue.front() != &self) self.turn.Wait(mutex_);
    if (self.done) return self.status;
    if (options.small && name == last_key_) {
      // The writers that the last commit set free are likely to be back soon.
      self.expected = std::min(last_writers_, kMaxGroup);
      const auto deadline = last_commit_ + kLongestGathering;
      while (queue.size() < self.expected &&
             self.turn.WaitUntil(mutex_, deadline)) {
      }
    }
    while (group.size() < std::min(queue.size(), kMaxGroup) &&
           MayShare(options, queue[group.size()]->options)) {
      group.push_back(queue[group.size()]);
    }
  }
  const absl::Status committed = Commit(group);

  const MutexLock lock(mutex_);
  std::vector<Waiter*>& queue = queues_[name];
  last_key_ = name;
  last_writers_ = queue.size();
  last_commit_ = std::chrono::steady_clock::now();
  // Otherwise each of them would wait out the same stall in its turn.
  const size_t ended =
      absl::IsUnavailable(committed) ? queue.size() : group.size();
  for (Waiter* const waiter : std::span(queue).first(ended)) {
    // Also over its own error, which may rest on a write that is now undone.
    if (!committed.ok()) waiter->status = committed;
    waiter->done = true;
    waiter->turn.Signal();
  }
  queue.erase(queue.begin(), queue.begin() + ended);
  if (queue.empty()) {
    queues_.erase(name);
  } else {
    queue.front()->turn.Signal();
  }
  return self.status;
}

absl::Status WriteQueue::Commit(std::span<Waiter* const> group) {
  return pool_.Transact(
      group[0]->options.access, [&](Connection& db) -> absl::Status {
        VersionBatch versions;
        if (group.size() == 1) {
          RETURN_IF_ERROR(group[0]->body(db, versions));
          return versions.Save(db);
        }
        for (Waiter* const waiter : group) {
          RETURN_IF_ERROR(db.SetSavepoint());
          VersionBatch before = versions;
          waiter->status =
              CatchExceptions([&] { return waiter->body(db, versions); });
          if (waiter->status.ok()) continue;
          // After some errors, such as a full disk, the transaction is gone.
          if (absl::IsUnavailable(waiter->status) ||
              !db.RollbackToSavepoint().ok()) {
            return absl::IsResourceExhausted(waiter->status) ||
                           absl::IsUnavailable(waiter->status)
                       ? waiter->status
                       : Error(absl::StatusCode::kUnavailable,
                               "a transaction failed, and nothing was written. "
                               "Try again. The cause: %s",
                               waiter->status.message());
          }
          versions = std::move(before);
        }
        return versions.Save(db);
      });
}

}  // namespace nearbound::store
