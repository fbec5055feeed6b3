#pragma once

#include <atomic>
#include <memory>

#include "absl/status/statusor.h"
#include "base/memory_budget.h"
#include "base/thread_pool.h"
#include "base/workers.h"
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

// What all parts of one server share. Every member is thread-safe.
struct Runtime {
  Runtime(std::unique_ptr<store::Database> database, MachineLimits limits,
          const std::filesystem::path& data);

  // Unavailable once the server is stopping.
  absl::Status CheckRunning() const;

  // Threads for work that no call waits on. It ends when the server stops, or
  // when `stop` says so.
  Workers Background(Workers::StopCheck stop = nullptr);

  const int threads;
  store::Store store;
  std::unique_ptr<store::GraphCache> graphs;
  MemoryBudget memory;

  // Each helps whichever thread has a large job, so together they are
  // `threads`.
  ThreadPool foreground_helpers;
  ThreadPool background_helpers;

  JobCounts jobs;
  Signal rows_arrived;
  Signal model_changed;
  Signal job_queued;
  std::atomic<bool> stopping = false;
};

}  // namespace nearbound
