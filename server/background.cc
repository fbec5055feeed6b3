#include "server/background.h"

#include <algorithm>

#include "server/jobs/trainer.h"
#include "server/runtime/log.h"
#include "server/store/schema.h"
#include "server/store/sweep.h"

namespace nearbound {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kPollPeriod{200};
constexpr milliseconds kLongestSweepPeriod{5000};

milliseconds FromSeconds(double seconds) {
  return milliseconds(static_cast<int64_t>(seconds * 1000));
}

}  // namespace

Background::Background(Runtime& runtime, Catalog& catalog,
                       ServerOptions options, std::function<void()> on_loaded)
    : runtime_(runtime),
      catalog_(catalog),
      options_(std::move(options)),
      on_loaded_(std::move(on_loaded)),
      watcher_([this] {
        Repeat("following the store", stop_watching_, kPollPeriod,
               [this] { return Watch(); });
      }) {}

Background::~Background() {
  runtime_.stopping = true;
  for (Signal* signal :
       {&stop_watching_, &stop_sweeping_, &runtime_.rows_arrived,
        &runtime_.model_changed, &runtime_.job_queued}) {
    signal->Raise();
  }
  watcher_.join();
  for (std::thread& worker : workers_) worker.join();
  for (const auto& collection : catalog_.All()) collection->SaveGraph();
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
  RETURN_IF_ERROR(catalog_.Follow());
  if (const auto now = std::chrono::steady_clock::now(); now > next_count_) {
    RETURN_IF_ERROR(CountJobs(runtime_));
    next_count_ = now + kPollPeriod / 2;
  }
  return runtime_.store.database().WaitForWrite(kPollPeriod).waited;
}

absl::Status Background::Load() {
  RETURN_IF_ERROR(store::Prepare(runtime_.store));
  RETURN_IF_ERROR(catalog_.Follow());
  // Calls are let in once the indexes are fit for them and up to date.
  for (const auto& collection : catalog_.All()) {
    const auto unindexed = [&] {
      const auto view = collection->Pin();
      return view != nullptr && view->snapshot->stats().unindexed_items > 0;
    };
    while (unindexed() && collection->Maintain().value_or(false)) {
    }
  }
  RETURN_IF_ERROR(catalog_.Follow());
  for (const auto& collection : catalog_.All()) collection->FollowActivation();
  return runtime_.CheckRunning();
}

void Background::StartWorkers() {
  Start("maintaining indexes", runtime_.rows_arrived, kPollPeriod,
        [this] { return MaintainAll(); });
  Start("switching models", runtime_.model_changed, kPollPeriod, [this] {
    for (const auto& collection : catalog_.All()) {
      collection->FollowActivation();
    }
    return false;
  });
  if (options_.role != ServerRole::kServe) {
    Start("running jobs", runtime_.job_queued, kPollPeriod, [this] {
      return RunNextJob(runtime_, catalog_,
                        FromSeconds(options_.lease_seconds));
    });
  }
  const milliseconds retention = FromSeconds(options_.retention_seconds);
  Start(
      "sweeping", stop_sweeping_, std::min(retention / 2, kLongestSweepPeriod),
      [this, retention]() -> absl::StatusOr<bool> {
        RETURN_IF_ERROR(store::Sweep(runtime_.store, *runtime_.graphs,
                                     retention.count(), runtime_.Background()));
        return false;
      });
}

absl::StatusOr<bool> Background::MaintainAll() {
  bool busy = false;
  absl::Status outcome;
  for (const auto& collection : catalog_.All()) {
    const absl::StatusOr<bool> worked = collection->Maintain();
    busy |= worked.value_or(false);
    outcome.Update(worked.status());
  }
  if (busy || outcome.ok()) return busy;
  return outcome;
}

}  // namespace nearbound
