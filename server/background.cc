#include "server/background.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "server/jobs/runner.h"
#include "server/runtime/log.h"
#include "server/store/schema.h"
#include "server/store/sweep.h"

namespace nearbound {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kPollPeriod{200};
// Notifications tell of most writes at once. This catches those that they miss.
constexpr milliseconds kRefreshPeriod{2000};
constexpr milliseconds kLongestSweepPeriod{5000};

milliseconds FromSeconds(double seconds) {
  return milliseconds(static_cast<int64_t>(seconds * 1000));
}

}  // namespace

Background::Background(Runtime& runtime, Catalog& catalog,
                       embed::Embedders& embedders, ServerOptions options,
                       std::function<void()> on_loaded)
    : runtime_(runtime),
      catalog_(catalog),
      embedders_(embedders),
      options_(std::move(options)),
      on_loaded_(std::move(on_loaded)),
      watcher_([this] {
        Repeat("following the store", stop_watching_, kPollPeriod,
               [this] { return Watch(); });
      }) {}

Background::~Background() {
  runtime_.stopping = true;
  for (Signal* signal : {&stop_watching_, &stop_sweeping_, &stop_deduplicating_,
                         &runtime_.job_queued}) {
    signal->Raise();
  }
  for (Signal& signal : stop_copying_) signal.Raise();
  watcher_.join();
  for (std::thread& worker : workers_) worker.join();
  scheduler_.reset();
}

void Background::Repeat(const char* task, Signal& signal, milliseconds period,
                        const Step& step) {
  absl::Status last;
  while (!runtime_.stopping) {
    bool busy = false;
    const absl::Status status = CatchExceptions([&]() -> absl::Status {
      ASSIGN_OR_RETURN(busy, step());
      return absl::OkStatus();
    });
    if (status.code() != last.code() && !runtime_.stopping) {
      Log(status.ok() ? Level::kInfo : Level::kWarning,
          status.ok() ? "background work resumed"
                      : "background work is held up",
          {{"task", task}, {"status", status}});
    }
    last = status;
    if (!busy) signal.Wait(period);
  }
}

void Background::Start(const char* task, Signal& signal, milliseconds period,
                       Step step) {
  workers_.emplace_back([this, task, &signal, period, step = std::move(step)] {
    SetThreadPriority(Priority::kBackground);
    Repeat(task, signal, period, step);
  });
}

absl::StatusOr<bool> Background::Watch() {
  if (!loaded_) {
    RETURN_IF_ERROR(Load());
    loaded_ = true;
    StartWorkers();
    on_loaded_();
  }
  const absl::Status found = FindWrites();
  runtime_.store_outcome.Set(found.ok()
                                 ? found
                                 : Error(found.code(),
                                         "this server cannot see new writes, "
                                         "so its searches may be stale: %s",
                                         found.message()));
  RETURN_IF_ERROR(found);
  writes_ = runtime_.store.database().WaitForWrite(kPollPeriod);
  return writes_.waited;
}

absl::Status Background::FindWrites() {
  const Clock::Time now = runtime_.clock.Now();
  // After a failure, any collection may have changed.
  if (std::exchange(writes_.all, true) || now >= next_refresh_) {
    RETURN_IF_ERROR(catalog_.Refresh());
    next_refresh_ = now + kRefreshPeriod;
  } else {
    for (const std::string& name : writes_.names)
      RETURN_IF_ERROR(catalog_.Reread(name));
  }
  if (now < next_count_) return absl::OkStatus();
  next_count_ = now + kPollPeriod / 2;
  return CountJobs(runtime_);
}

// Calls are let in once the indexes are fit for them and up to date. A
// collection that cannot be loaded holds up no other.
absl::Status Background::Load() {
  RETURN_IF_ERROR(store::Prepare(runtime_.store));
  RETURN_IF_ERROR(catalog_.Refresh());
  for (const auto& collection : catalog_.All()) {
    const auto unindexed = [&] {
      const auto view = collection->live.Pin();
      return view != nullptr && view->snapshot->stats().unindexed_items > 0;
    };
    // So that stopping during a long start loses nothing.
    const absl::Cleanup save = [&] { collection->upkeep.SaveAll(); };
    for (int round = 0; round < 2; ++round) {
      absl::Status synced = catalog_.CatchUp(*collection);
      if (absl::IsUnavailable(synced)) return synced;
      while (round == 0 && unindexed() && collection->upkeep.ShouldMaintain()) {
        RETURN_IF_ERROR(runtime_.CheckRunning());
        collection->upkeep.Maintain();
      }
    }
    collection->model_switch.Follow();
  }
  return runtime_.CheckRunning();
}

void Background::StartWorkers() {
  scheduler_.emplace(runtime_, catalog_);
  if (options_.role != ServerRole::kServe) {
    const auto run_jobs = [this](const char* task, Signal& signal,
                                 JobKind kind) {
      Start(task, signal, kPollPeriod, [this, kind] {
        return RunNextJob(runtime_, catalog_, embedders_, kind,
                          FromSeconds(options_.lease_seconds));
      });
    };
    run_jobs("running jobs", runtime_.job_queued, JobKind::kTraining);
    run_jobs("finding duplicates", stop_deduplicating_,
             JobKind::kDeduplication);
    for (Signal& signal : stop_copying_)
      run_jobs("copying", signal, JobKind::kCopy);
  }
  const milliseconds retention = FromSeconds(options_.retention_seconds);
  Start(
      "sweeping", stop_sweeping_, std::min(retention / 2, kLongestSweepPeriod),
      [this, retention]() -> absl::StatusOr<bool> {
        runtime_.segments.RemoveUnless([this] {
          absl::flat_hash_set<int64_t> uids;
          for (const auto& collection : catalog_.All())
            uids.insert(collection->schema().uid);
          return uids;
        });
        RETURN_IF_ERROR(store::Sweep(runtime_.store, *runtime_.graphs,
                                     retention.count(), runtime_.Background()));
        return false;
      });
}

}  // namespace nearbound
