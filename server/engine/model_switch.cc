#include "server/engine/model_switch.h"

#include "absl/cleanup/cleanup.h"
#include "base/status.h"
#include "server/engine/standby.h"
#include "server/runtime/log.h"

namespace nearbound {
namespace {

constexpr auto kBackground = MemoryBudget::Purpose::kBackground;
constexpr std::chrono::seconds kRetryPause{2};
constexpr std::chrono::milliseconds kRecheckPeriod{100};

}  // namespace

ModelStage ModelSwitch::stage() const {
  const MutexLock lock(mutex_);
  return attempt_ ? attempt_->stage : ModelStage::kLive;
}

absl::Status ModelSwitch::problem() const {
  return ViewIfBehind() ? followed_.Get() : absl::OkStatus();
}

bool ModelSwitch::Serves(int64_t model_hash) const {
  const auto follower = live_.follower();
  return follower != nullptr && follower->model_hash() == model_hash;
}

std::shared_ptr<const View> ModelSwitch::ViewIfBehind() const {
  auto view = live_.Pin();
  return view && view->activation != view->head.activation ? view : nullptr;
}

std::shared_ptr<Follower> ModelSwitch::next() const {
  const MutexLock lock(mutex_);
  return attempt_ ? attempt_->follower : nullptr;
}

absl::Status ModelSwitch::CheckWanted() const {
  const MutexLock lock(mutex_);
  return attempt_->superseded
             ? absl::AbortedError("a user activated another model meanwhile")
             : absl::OkStatus();
}

void ModelSwitch::Enter(ModelStage stage) {
  constexpr const char* kNames[] = {"stored", "building", "ready", "live"};
  Log(Level::kDebug, "switching models",
      {{"collection", live_.schema().name},
       {"stage", kNames[static_cast<int>(stage)]}});
  const MutexLock lock(mutex_);
  attempt_->stage = stage;
}

absl::Status ModelSwitch::SwitchTo(const HashedModel& model,
                                   Requester requester, const Workers& workers,
                                   absl::FunctionRef<absl::Status()> activate) {
  RETURN_IF_ERROR(Begin(model.hash, requester, workers));
  const absl::Cleanup end = [this] {
    std::optional<Attempt> ended;  // Its index is freed without the lock.
    const MutexLock lock(mutex_);
    ended.swap(attempt_);
    ended_.SignalAll();
  };
  return Advance(model, live_.Background([&]() -> absl::Status {
    RETURN_IF_ERROR(workers.Check());
    return CheckWanted();
  }),
                 activate);
}

absl::Status ModelSwitch::Begin(int64_t model_hash, Requester requester,
                                const Workers& workers) {
  for (bool first = true;; first = false) {
    RETURN_IF_ERROR(workers.Check());
    const MutexLock lock(mutex_);
    if (attempt_ && first && requester == Requester::kUser) {
      attempt_->superseded |= attempt_->model_hash != model_hash;
    }
    if (attempt_) {
      ++waiting_;
      ended_.WaitFor(mutex_, kRecheckPeriod);
      --waiting_;
    }
    if (!attempt_) {
      attempt_ = Attempt{model_hash};
      return absl::OkStatus();
    }
  }
}

absl::Status ModelSwitch::Advance(const HashedModel& model,
                                  const Workers& workers,
                                  absl::FunctionRef<absl::Status()> activate) {
  if (Serves(model.hash)) {
    RETURN_IF_ERROR(activate());
    return live_.Sync();
  }
  Enter(ModelStage::kBuilding);
  ASSIGN_OR_RETURN(const std::shared_ptr<Follower> built,
                   Build(model, workers));

  Enter(ModelStage::kReady);
  RETURN_IF_ERROR(workers.Check());
  RETURN_IF_ERROR(activate());

  // The model is live in the store now, whether or not the caller still waits.
  {
    const MutexLock keeping_up(keeping_up_);
    const MutexLock lock(mutex_);
    attempt_->follower.reset();
  }
  RETURN_IF_ERROR(live_.Replace(built));
  Enter(ModelStage::kLive);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Follower>> ModelSwitch::Build(
    const HashedModel& model, const Workers& workers) {
  const store::Schema& schema = live_.schema();
  ASSIGN_OR_RETURN(const store::Head head,
                   runtime_.store.Get(store::ReadHead, schema));
  size_t growth = Index::BytesFor(model.model->output_dimension());
  if (const auto view = live_.Pin()) {
    growth -= std::min(
        growth, Index::BytesFor(view->snapshot->model().output_dimension()));
    growth *= view->snapshot->stats().items;
  } else {
    ASSIGN_OR_RETURN(const int64_t items,
                     runtime_.store.Get(store::CountItems, schema.uid));
    growth *= items;
  }
  ASSIGN_OR_RETURN(const ItemRoom::Share room,
                   runtime_.item_room.ReserveLasting(
                       growth, "the larger index of another model"));

  auto follower = std::make_shared<Follower>(runtime_, head, model,
                                             live_.StandbyEnvironment());
  RETURN_IF_ERROR(FillStandby(*follower, workers));
  {
    const MutexLock lock(mutex_);
    attempt_->follower = follower;
  }
  RETURN_IF_ERROR(LinkStandby(runtime_, live_, *follower, workers));
  Index& index = follower->index();

  // With room for both indexes, the first searches need not wait for pages.
  if (index.Pin()->stats().memory_bytes <=
      runtime_.memory.Available(MemoryBudget::Purpose::kCache)) {
    index.Serve();
    RETURN_IF_ERROR(index.Warm(workers));
  }
  return follower;
}

bool ModelSwitch::ShouldFollow() const {
  if (!ViewIfBehind()) return false;
  // A switch that is under way on this server is most likely to that model.
  const MutexLock lock(mutex_);
  return !attempt_ && waiting_ == 0 && runtime_.clock.Now() >= next_follow_;
}

void ModelSwitch::Follow() {
  store::Head head;
  if (const auto view = ViewIfBehind()) {
    head = view->head;
  } else {
    return;
  }
  const Workers workers = runtime_.Background([&] {
    const auto now = ViewIfBehind();
    return now && now->head.live_hash == head.live_hash
               ? absl::OkStatus()
               : absl::AbortedError("the live model has changed again");
  });
  const absl::Status status = CatchExceptions([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const HashedModel model,
                     runtime_.store.Get(LoadModel, head, head.live_model));
    return SwitchTo(model, Requester::kJob, workers,
                    [] { return absl::OkStatus(); });
  });
  if (absl::IsAborted(status) || absl::IsNotFound(status) || runtime_.stopping)
    return;
  if (followed_.Set(status) && !status.ok()) {
    Log(Level::kError, "cannot load the live model",
        {{"collection", head.name}, {"error", status}});
  }
  const MutexLock lock(mutex_);
  if (!status.ok()) next_follow_ = runtime_.clock.Now() + kRetryPause;
}

bool ModelSwitch::ShouldKeepUp() const {
  const auto follower = next();
  if (follower == nullptr || runtime_.clock.Now() < next_keep_up_.load())
    return false;
  const auto view = live_.Pin();
  const auto whole = follower->PinWhole();
  return !view || !whole || whole->head.version < view->head.version;
}

void ModelSwitch::KeepUp() {
  const MutexLock keeping_up(keeping_up_);
  const auto follower = next();
  if (follower == nullptr) return;
  // The switch meets any error again when it catches up itself.
  follower->CatchUp(live_.Background(), kBackground).IgnoreError();
  next_keep_up_ =
      runtime_.clock.Now() +
      std::min<Clock::Duration>(runtime_.retention / 8, kRetryPause);
}

}  // namespace nearbound
