#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "base/memory_budget.h"
#include "base/mutex.h"
#include "base/thread_pool.h"
#include "base/workers.h"
#include "server/engine/item_room.h"
#include "server/engine/recent_cache.h"
#include "server/engine/segment_area.h"
#include "server/runtime/machine.h"
#include "server/runtime/signal.h"
#include "server/store/graph_cache.h"
#include "server/store/store.h"

namespace nearbound {

struct JobCounts {
  // Of all servers, as last seen in the store.
  std::atomic<int> queued = 0;
  std::atomic<int> running = 0;
  // Ended on this server.
  std::atomic<int> activated = 0;
  std::atomic<int> turned_down = 0;
  std::atomic<int> failed = 0;
};

// The outcome of the latest attempt at some background work. Thread-safe.
class LastOutcome {
 public:
  absl::Status Get() const {
    const MutexLock lock(mutex_);
    return status_;
  }

  // Says whether it has another code than the one before, and so is news.
  bool Set(const absl::Status& status) {
    const MutexLock lock(mutex_);
    return std::exchange(status_, status).code() != status.code();
  }

 private:
  mutable Mutex mutex_;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

// What all parts of one server share. Every member is thread-safe.
struct Runtime {
  struct Settings {
    MachineLimits limits;
    std::filesystem::path data;  // Unused if the database is shared.
    Clock::Duration retention = std::chrono::minutes(10);
    const Clock* clock = &Clock::Real();
  };

  Runtime(std::unique_ptr<store::Database> database, SegmentArea segments,
          const Settings& settings);

  // Unavailable once the server is stopping.
  absl::Status CheckRunning() const;

  // Threads for work that no call waits on. It ends when the server stops, or
  // when `stop` says so.
  Workers Background(Workers::StopCheck stop = nullptr);

  const int threads;
  const Clock::Duration retention;
  const Clock& clock;
  store::Store store;
  LastOutcome store_outcome;  // Of looking for other servers' writes.
  std::unique_ptr<store::GraphCache> graphs;
  const SegmentArea segments;
  MemoryBudget memory;
  ItemRoom item_room;
  RecentCache embedded_queries;

  // Each helps whichever thread has a large job, so together they are
  // `threads`.
  ThreadPool foreground_helpers;
  ThreadPool background_helpers;

  JobCounts jobs;
  std::atomic<int> waiting_writers = 0;
  Signal work_due;  // For the Scheduler.
  Signal job_queued;
  std::atomic<bool> stopping = false;
};

}  // namespace nearbound
