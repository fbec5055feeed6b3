#pragma once

#include <deque>
#include <functional>
#include <thread>

#include "absl/container/flat_hash_set.h"
#include "base/mutex.h"
#include "base/thread_pool.h"
#include "server/engine/catalog.h"

namespace nearbound {

// Runs each collection's background work when it is due. Each kind of work has
// a few threads, of which one collection takes at most one, so a large
// collection holds up no other. Destroy it once the runtime is stopping.
class Scheduler {
 public:
  Scheduler(Runtime& runtime, Catalog& catalog);
  ~Scheduler();

 private:
  struct Duty {
    using Test = bool (*)(Collection&);
    using Work = std::function<void(Collection&)>;

    Duty(int threads, Priority priority, Test is_due, Work run)
        : is_due(is_due), run(std::move(run)), pool(threads, priority) {}

    const Test is_due;
    const Work run;
    Mutex mutex;
    absl::flat_hash_set<const Collection*> begun ABSL_GUARDED_BY(mutex);
    ThreadPool pool;
  };

  void Loop();
  void StartIfDue(Duty& duty, const std::shared_ptr<Collection>& collection);

  Runtime& runtime_;
  Catalog& catalog_;
  std::deque<Duty> duties_;
  std::thread thread_;
};

}  // namespace nearbound
