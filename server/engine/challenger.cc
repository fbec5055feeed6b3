#include "server/engine/challenger.h"

#include "base/status.h"
#include "server/engine/standby.h"
#include "server/runtime/log.h"

namespace nearbound {
namespace {

constexpr std::chrono::hours kLifeUnused{1};
constexpr std::chrono::seconds kRetryPause{10};

}  // namespace

Challenger::Held Challenger::held() const {
  const MutexLock lock(mutex_);
  return held_;
}

void Challenger::Hold(Held next) {
  const MutexLock lock(mutex_);
  std::swap(held_, next);  // The former index is freed after the lock.
}

std::optional<Follower::Whole> Challenger::Pin(const View& view) {
  if (view.head.running_trial == 0 ||
      view.model_version != view.head.live_model)
    return std::nullopt;
  wanted_until_ = runtime_.clock.Now() + kLifeUnused;
  const Held index = held();
  if (!index.ready || index.model_version != view.head.trial_model)
    return std::nullopt;
  return index.follower->PinWhole();
}

std::optional<int64_t> Challenger::Wanted() const {
  if (runtime_.clock.Now() >= wanted_until_.load()) return std::nullopt;
  const auto view = live_.Pin();
  if (view == nullptr || view->head.running_trial == 0) return std::nullopt;
  return view->head.trial_model;
}

absl::Status Challenger::problem() const {
  return Wanted() ? outcome_.Get() : absl::OkStatus();
}

bool Challenger::ShouldWork() const {
  const std::optional<int64_t> wanted = Wanted();
  const Held index = held();
  if (index.follower != nullptr && wanted != index.model_version) return true;
  return wanted && runtime_.clock.Now() >= next_work_.load() &&
         (!index.ready || index.follower->index().NeedsMaintenance() ||
          index.follower->index().NeedsAudit());
}

void Challenger::Work() {
  const std::optional<int64_t> wanted = Wanted();
  if (wanted != held().model_version) Hold({});
  if (!wanted) return;
  absl::Status status = CatchExceptions([&] { return Advance(*wanted); });
  if (Wanted() != wanted || runtime_.stopping) return;
  if (!status.ok()) {
    Hold({});
    next_work_ = runtime_.clock.Now() + kRetryPause;
    status =
        Error(status.code(),
              "searches are not interleaved, as model %d cannot be indexed: %s",
              *wanted, status.message());
  }
  if (outcome_.Set(status) && !status.ok()) {
    Log(Level::kWarning, "cannot index the model on trial",
        {{"collection", live_.schema().name}, {"error", status}});
  }
}

absl::Status Challenger::Advance(int64_t version) {
  const Workers workers = live_.Background([&] {
    return Wanted() == version ? absl::OkStatus()
                               : absl::AbortedError("the trial has ended");
  });
  if (const Held index = held(); index.ready) {
    Index& own = index.follower->index();
    return own.NeedsMaintenance() ? own.Maintain(workers)
                                  : own.AuditRecall(workers);
  }
  const store::Schema& schema = live_.schema();
  ASSIGN_OR_RETURN(const store::Head head,
                   runtime_.store.Get(store::ReadHead, schema));
  ASSIGN_OR_RETURN(const HashedModel model,
                   runtime_.store.Get(LoadModel, schema, version));
  IndexEnvironment environment = live_.StandbyEnvironment();
  environment.folder = runtime_.segments.TemporaryFolder();
  const auto follower =
      std::make_shared<Follower>(runtime_, head, model, std::move(environment));
  RETURN_IF_ERROR(FillStandby(*follower, workers));
  Hold({follower, version});
  RETURN_IF_ERROR(LinkStandby(runtime_, live_, *follower, workers));
  Hold({follower, version, true});
  return absl::OkStatus();
}

bool Challenger::ShouldKeepUp() const {
  const auto follower = held().follower;
  if (follower == nullptr) return false;
  const auto view = live_.Pin();
  const auto whole = follower->PinWhole();
  if (view == nullptr || (whole && whole->head.version >= view->head.version))
    return false;
  // Other writes need only be passed before the store forgets them.
  return runtime_.clock.Now() >= next_keep_up_.load() ||
         (whole && whole->head.version < view->head.last_item_write);
}

void Challenger::KeepUp() {
  const auto follower = held().follower;
  if (follower == nullptr) return;
  const absl::Status status =
      follower->CatchUp(live_.Background(), MemoryBudget::Purpose::kBackground);
  next_keep_up_ = runtime_.clock.Now() + runtime_.retention / 8;
  if (status.ok()) return;
  Hold({});
  next_work_ = runtime_.clock.Now() + kRetryPause;
}

}  // namespace nearbound
