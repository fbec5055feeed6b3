#include "server/engine/preview.h"

#include "absl/cleanup/cleanup.h"
#include "base/status.h"
#include "server/store/models.h"

namespace nearbound {
namespace {

constexpr std::chrono::minutes kLife{5};
constexpr auto kBackground = MemoryBudget::Purpose::kBackground;

}  // namespace

absl::StatusOr<std::shared_ptr<const Snapshot>> Preview::Pin(
    int64_t model_version, const Workers& workers) {
  RETURN_IF_ERROR(live_.Sync());
  if (const auto view = live_.Pin();
      view && view->model_version == model_version)
    return view->snapshot;

  std::shared_ptr<Follower> kept;
  {
    const MutexLock lock(mutex_);
    while (refreshing_) {
      RETURN_IF_ERROR(workers.Check());
      refreshed_.WaitFor(mutex_, std::chrono::milliseconds(100));
    }
    refreshing_ = true;
    kept.swap(follower_);
  }
  const absl::Cleanup end = [&] {
    const MutexLock lock(mutex_);
    refreshing_ = false;
    follower_ = std::move(kept);
    last_use_ = runtime_.clock.Now();
    refreshed_.SignalAll();
  };
  ASSIGN_OR_RETURN(kept, Refresh(std::move(kept), model_version, workers));
  return kept->index().Pin();
}

absl::StatusOr<std::shared_ptr<Follower>> Preview::Refresh(
    std::shared_ptr<Follower> kept, int64_t model_version,
    const Workers& workers) {
  const store::Schema& schema = live_.schema();
  ASSIGN_OR_RETURN(const store::ModelRow row,
                   runtime_.store.Get(store::ReadModel, schema, model_version,
                                      store::ModelFile::kOmit));
  if (kept != nullptr && kept->model_hash() == row.hash) {
    // Nothing clears its dead rows away.
    const IndexStats stats = kept->index().Pin()->stats();
    if (stats.dead_rows <= stats.items &&
        kept->CatchUp(workers, kBackground).ok())
      return kept;
  }
  kept.reset();
  ASSIGN_OR_RETURN(const store::Head head,
                   runtime_.store.Get(store::ReadHead, schema));
  ASSIGN_OR_RETURN(const HashedModel model,
                   runtime_.store.Get(LoadModel, schema, model_version));
  IndexEnvironment environment = live_.StandbyEnvironment();
  environment.folder = runtime_.segments.TemporaryFolder();
  auto follower =
      std::make_shared<Follower>(runtime_, head, model, environment);
  RETURN_IF_ERROR(follower->CatchUp(workers, kBackground));
  return follower;
}

bool Preview::Expired() const {
  const MutexLock lock(mutex_);
  return follower_ != nullptr && runtime_.clock.Now() - last_use_ > kLife;
}

void Preview::Drop() {
  std::shared_ptr<Follower> dropped;  // Freed without the lock.
  const MutexLock lock(mutex_);
  dropped.swap(follower_);
}

}  // namespace nearbound
