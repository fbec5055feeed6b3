#include "server/engine/live_index.h"

#include "base/status.h"
#include "server/engine/saved_graphs.h"
#include "server/engine/token.h"
#include "server/runtime/log.h"

namespace nearbound {
namespace {

using Purpose = MemoryBudget::Purpose;

constexpr size_t kRecentCacheBytes = 32 << 20;
// A failed load is tried again after this, or after many times as long as it
// took.
constexpr std::chrono::seconds kRetryPause{2};
constexpr int kRestAfterFailure = 10;
// Calls that waited for a longer load would hold threads that others need.
constexpr std::chrono::seconds kShortLoad{1};
constexpr std::chrono::milliseconds kRecheckPeriod{100};

}  // namespace

// Gives the turn back.
class LiveIndex::Turn {
 public:
  explicit Turn(LiveIndex& index) : index_(index) {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const MutexLock lock(index_.mutex_);
    index_.turn_taken_ = false;
    index_.loading_since_ = Clock::Time::max();
    index_.changed_.SignalAll();
  }

 private:
  LiveIndex& index_;
};

LiveIndex::LiveIndex(Runtime& runtime, store::Schema schema)
    : runtime_(runtime),
      schema_(std::move(schema)),
      folder_(runtime.segments.FolderOf(schema_.uid)),
      metadata_cache_(kRecentCacheBytes, runtime.memory),
      share_(runtime.item_room.EmptyShare()) {}

std::shared_ptr<const View> LiveIndex::Pin() const {
  const MutexLock lock(mutex_);
  return view_;
}

std::shared_ptr<Follower> LiveIndex::follower() const {
  const MutexLock lock(mutex_);
  return follower_;
}

std::pair<std::shared_ptr<Follower>, std::shared_ptr<const View>>
LiveIndex::PinWithFollower() const {
  const MutexLock lock(mutex_);
  return {follower_, view_};
}

IndexEnvironment LiveIndex::StandbyEnvironment() const {
  return {folder_,
          &runtime_.memory,
          &runtime_.clock,
          /*standby=*/true,
          runtime_.retention,
          schema_.text ? schema_.text->field : "",
          schema_.text ? schema_.text->language : ""};
}

absl::Status LiveIndex::CheckWanted() const {
  return abandoned_ ? store::NoSuchCollection(schema_.name)
                    : runtime_.CheckRunning();
}

Workers LiveIndex::Background(Workers::StopCheck stop) {
  return runtime_.Background([this, stop = std::move(stop)]() -> absl::Status {
    RETURN_IF_ERROR(CheckWanted());
    return stop ? stop() : absl::OkStatus();
  });
}

absl::Status LiveIndex::StillBehind(const char* what) const {
  return Error(
      absl::StatusCode::kUnavailable,
      "this server is still loading %s of collection \"%s\". Try again.", what,
      schema_.name);
}

absl::Status LiveIndex::Sync(int64_t version, Clock::Duration patience) {
  uint64_t turn = 0;
  {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    const MutexLock lock(mutex_);
    // A turn that begins after this call has seen all that was stored before.
    for (const uint64_t earlier = turns_;;) {
      if (view_ != nullptr &&
          (view_->head.version >= version || last_good_turn_ > earlier)) {
        return absl::OkStatus();
      }
      if (!turn_taken_) break;
      if (runtime_.clock.Now() - kShortLoad > loading_since_)
        return StillBehind("the items");
      if (std::chrono::steady_clock::now() > deadline)
        return StillBehind("the latest writes");
      changed_.WaitFor(mutex_, kRecheckPeriod);
    }
    turn_taken_ = true;
    turn = ++turns_;
  }
  const Turn give_back(*this);
  absl::Status status = CatchExceptions([&] { return CatchUpOrLoad(); });
  Report(status);
  const MutexLock lock(mutex_);
  if (status.ok()) last_good_turn_ = turn;
  return status;
}

absl::Status LiveIndex::CatchUpOrLoad() {
  absl::Status status;
  if (const auto current = follower()) {
    // Not stopped with the call that asked, as the work serves every later
    // call.
    const Workers workers(&runtime_.foreground_helpers,
                          [this] { return CheckWanted(); });
    status = current->CatchUp(workers, Purpose::kCall, &metadata_cache_);
    if (status.ok()) Publish();
    // Until the follower is whole again, the view keeps every segment that
    // merges have replaced, and so may hold the very memory that is needed.
    if (absl::IsResourceExhausted(status) && !current->PinWhole()) DropView();
    if (!absl::IsAborted(status)) return status;
  }
  const Clock::Time start = runtime_.clock.Now();
  {
    const MutexLock lock(mutex_);
    if (start < next_load_ && !problem().ok()) return problem();
    loading_since_ = start;
  }
  if (!status.ok()) {
    Log(Level::kWarning, "reloading the collection",
        {{"collection", schema_.name}, {"reason", status}});
  }
  status = Load();
  if (!status.ok() && !absl::IsUnavailable(status)) {
    const Clock::Time now = runtime_.clock.Now();
    const MutexLock lock(mutex_);
    next_load_ = now + kRetryPause + (now - start) * kRestAfterFailure;
  }
  return status;
}

void LiveIndex::Report(const absl::Status& outcome) {
  if (absl::IsNotFound(outcome) || runtime_.stopping) return;
  // An outage of the store is logged once, and not for each collection.
  if (problem_.Set(outcome) && !outcome.ok() && !absl::IsUnavailable(outcome)) {
    Log(Level::kError, "cannot load the collection",
        {{"collection", schema_.name}, {"error", outcome}});
  }
}

absl::Status LiveIndex::Load() {
  ASSIGN_OR_RETURN(const store::Head head,
                   runtime_.store.Get(store::ReadHead, schema_));
  ASSIGN_OR_RETURN(const HashedModel model,
                   runtime_.store.Get(LoadModel, schema_, head.live_model));
  // An outdated copy goes on serving meanwhile, and keeps its memory.
  IndexEnvironment environment = StandbyEnvironment();
  environment.standby = follower() != nullptr;
  std::shared_ptr<Follower> loaded;
  if (!environment.standby) {
    ASSIGN_OR_RETURN(loaded, Follower::Resume(runtime_, schema_, model,
                                              environment, Background()));
  }
  if (loaded == nullptr) {
    ASSIGN_OR_RETURN(loaded, LoadFromStore(head, model, environment));
  }
  if (loaded->PinWhole()->head.live_hash != model.hash)
    return StillBehind("the newest model");
  Install(loaded);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Follower>> LiveIndex::LoadFromStore(
    const store::Head& head, const HashedModel& model,
    const IndexEnvironment& environment) {
  ASSIGN_OR_RETURN(const int64_t items,
                   runtime_.store.Get(store::CountItems, schema_.uid));
  // What was stored may take all the memory that can be had, and not only the
  // room for new items.
  const auto outdated = Pin();
  const size_t bytes = items * Index::BytesFor(model.model->output_dimension());
  const size_t freed = outdated ? outdated->snapshot->stats().memory_bytes : 0;
  RETURN_IF_ERROR(runtime_.memory
                      .Reserve(bytes - std::min(bytes, freed),
                               Purpose::kBackground, "loading the collection")
                      .status());

  const Workers workers = Background();
  auto loaded = std::make_shared<Follower>(runtime_, head, model, environment);
  RETURN_IF_ERROR(loaded->CatchUp(workers, Purpose::kBackground));
  if (items > 0)
    RETURN_IF_ERROR(AdoptSavedGraphs(runtime_, *loaded, workers).status());
  return loaded;
}

absl::Status LiveIndex::Replace(const std::shared_ptr<Follower>& next) {
  const Workers workers = Background();
  RETURN_IF_ERROR(next->CatchUp(workers, Purpose::kCall));
  // It is freed after the turn, as that may take a while.
  const std::shared_ptr<Follower> replaced = follower();
  {
    const MutexLock lock(mutex_);
    while (turn_taken_) {
      RETURN_IF_ERROR(workers.Check());
      changed_.WaitFor(mutex_, kRecheckPeriod);
    }
    turn_taken_ = true;
  }
  const Turn give_back(*this);
  RETURN_IF_ERROR(next->CatchUp(workers, Purpose::kCall));
  if (next->PinWhole()->head.live_hash == next->model_hash()) Install(next);
  return absl::OkStatus();
}

void LiveIndex::Install(const std::shared_ptr<Follower>& follower) {
  problem_.Set(absl::OkStatus());
  metadata_cache_.Clear();
  Publish(follower);
  follower->index().Serve();
  runtime_.work_due.Raise();
  if (const auto view = Pin()) {
    Log(Level::kInfo, "serving",
        {{"collection", schema_.name},
         {"model_version", view->model_version},
         {"items", view->snapshot->stats().items}});
  }
}

void LiveIndex::Publish(std::shared_ptr<Follower> replacement) {
  // Released after the lock, since it may be the last hold on a large index.
  std::shared_ptr<const View> previous;
  std::shared_ptr<Follower> published;
  bool current = false;
  {
    const MutexLock lock(mutex_);
    if (replacement != nullptr) follower_.swap(replacement);
    published = follower_;
    std::optional<Follower::Whole> whole =
        published ? published->PinWhole() : std::nullopt;
    if (!whole) return;
    auto view = std::make_shared<View>(
        View{std::move(whole->snapshot), std::move(whole->head)});
    current = view->head.live_hash == published->model_hash();
    if (current) {
      model_version_ = view->head.live_model;
      activation_ = view->head.activation;
    }
    view->model_version = model_version_;
    view->activation = activation_;
    view->model_token = Token{schema_.uid, view->activation}.ToString();
    share_.Update(view->snapshot->stats());
    previous = std::exchange(view_, std::move(view));
    if (previous == nullptr || previous->activation != view_->activation)
      changed_.SignalAll();
  }
  if (!current || published->index().NeedsMaintenance())
    runtime_.work_due.Raise();
}

void LiveIndex::DropView() {
  std::shared_ptr<const View> dropped;  // Freed without the lock.
  const MutexLock lock(mutex_);
  dropped.swap(view_);
}

void LiveIndex::Discard(const Follower& damaged, const absl::Status& cause) {
  if (follower().get() != &damaged) return;
  folder_->DropCheckpoint();
  std::shared_ptr<Follower> dropped;
  std::shared_ptr<const View> hidden;
  {
    const MutexLock lock(mutex_);
    if (follower_.get() != &damaged) return;
    dropped.swap(follower_);
    hidden.swap(view_);
    share_.Update({});
  }
  Log(Level::kWarning, "reloading the collection",
      {{"collection", schema_.name}, {"reason", cause}});
  runtime_.work_due.Raise();
}

absl::Status LiveIndex::AwaitActivation(int64_t activation) const {
  const auto deadline = std::chrono::steady_clock::now() + kCatchUpWait;
  const MutexLock lock(mutex_);
  while (view_ == nullptr || view_->activation < activation) {
    if (!changed_.WaitUntil(mutex_, deadline))
      return StillBehind("the newest model");
  }
  return absl::OkStatus();
}

}  // namespace nearbound
