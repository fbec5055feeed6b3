#include "server/engine/collection.h"

#include <malloc.h>

#include "base/status.h"
#include "server/engine/follower.h"
#include "server/engine/token.h"
#include "server/runtime/log.h"
#include "server/store/models.h"

namespace nearbound {
namespace {

constexpr size_t kMetadataCacheBytes = 32 << 20;
constexpr std::chrono::seconds kRetryPause{2};
constexpr std::chrono::minutes kPreviewLife{5};

using Lock = std::unique_lock<std::timed_mutex>;

// By the system clock, as ThreadSanitizer misses a lock by the steady one.
Lock TryLock(std::timed_mutex& mutex, std::chrono::milliseconds timeout) {
  return {mutex, std::chrono::system_clock::now() + timeout};
}

absl::StatusOr<Lock> LockUnlessStopped(std::timed_mutex& mutex,
                                       const Workers& workers) {
  while (true) {
    Lock lock = TryLock(mutex, std::chrono::milliseconds(100));
    if (lock) return lock;
    RETURN_IF_ERROR(workers.Check());
  }
}

absl::Status StillBehind(const store::Schema& schema, const char* what) {
  return Error(absl::StatusCode::kUnavailable,
               "this server is still loading %s of collection \"%s\". Try "
               "again.",
               what, schema.name);
}

}  // namespace

Collection::Collection(Runtime& runtime, store::Schema schema)
    : runtime_(runtime),
      schema_(std::move(schema)),
      metadata_cache_(kMetadataCacheBytes) {}

Collection::~Collection() = default;

std::shared_ptr<const View> Collection::Pin() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

std::shared_ptr<Follower> Collection::live() const {
  const std::lock_guard lock(mutex_);
  return live_;
}

absl::Status Collection::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

void Collection::SetProblem(const absl::Status& problem) {
  // An outage of the store is nobody's problem for long, and is logged once.
  if (absl::IsUnavailable(problem) || absl::IsNotFound(problem)) return;
  const std::lock_guard lock(mutex_);
  if (!problem.ok() && problem != problem_) {
    Log(Level::kError, "cannot load the collection",
        {{"collection", schema_.name}, {"error", problem}});
  }
  problem_ = problem;
  next_attempt_ = Clock::now() + kRetryPause;
}

bool Collection::BackingOff() const {
  const std::lock_guard lock(mutex_);
  return !problem_.ok() && Clock::now() < next_attempt_;
}

Workers Collection::Background(const Follower* while_live) {
  return runtime_.Background([this, while_live] {
    if (abandoned_) return store::NoSuchCollection(schema_.name);
    if (while_live == nullptr || while_live == live().get()) {
      return absl::OkStatus();
    }
    return absl::CancelledError("the index was replaced");
  });
}

absl::Status Collection::Sync(int64_t version, std::chrono::seconds patience) {
  const auto reached = [&] {
    const auto view = Pin();
    return view != nullptr && view->head.version >= version;
  };
  if (reached()) return absl::OkStatus();
  const Lock lock = TryLock(sync_mutex_, patience);
  if (reached()) return absl::OkStatus();
  if (!lock) return StillBehind(schema_, "the latest writes");

  // Not stopped with the call that asked, as the work serves every later call.
  if (const auto follower = live()) {
    absl::Status status = follower->CatchUp(
        Workers(&runtime_.foreground_helpers), &metadata_cache_);
    if (status.ok()) Publish();
    if (!absl::IsAborted(status)) return status;
    if (BackingOff()) return problem();
    Log(Level::kWarning, "reloading the collection",
        {{"collection", schema_.name}, {"reason", status}});
  } else if (BackingOff()) {
    return problem();
  }
  absl::Status loaded = CatchExceptions([&] { return Load(Background()); });
  SetProblem(loaded);
  return loaded;
}

absl::Status Collection::Load(const Workers& workers) {
  store::Head head;
  HashedModel model;
  int64_t items = 0;
  RETURN_IF_ERROR(
      runtime_.store.Read([&](store::Connection& db) -> absl::Status {
        ASSIGN_OR_RETURN(head, store::ReadHead(db, schema_));
        ASSIGN_OR_RETURN(model, LoadModel(db, schema_, head.live_model));
        ASSIGN_OR_RETURN(items, store::CountItems(db, schema_.uid));
        return absl::OkStatus();
      }));
  const size_t bytes =
      Index::EstimateMemory(items, model.model->output_dimension());
  if (!runtime_.memory.Reserve(bytes, MemoryBudget::Purpose::kBackground, "")
           .status()
           .ok()) {
    // An outdated copy goes on serving only if there is room for both.
    const std::lock_guard lock(mutex_);
    live_.reset();
    view_.reset();
  }
  RETURN_IF_ERROR(runtime_.memory
                      .Reserve(bytes, MemoryBudget::Purpose::kBackground,
                               "loading the collection")
                      .status());

  auto follower = std::make_shared<Follower>(runtime_, head, model);
  RETURN_IF_ERROR(follower->CatchUp(workers));
  RETURN_IF_ERROR(follower->StartGraph(nullptr, workers));
  if (follower->cursor().head().live_hash != model.hash) {
    return StillBehind(schema_, "the newest model");
  }
  Install(std::move(follower));
  return absl::OkStatus();
}

void Collection::Install(std::shared_ptr<Follower> follower) {
  {
    const std::lock_guard lock(mutex_);
    live_.swap(follower);
    problem_ = absl::OkStatus();
  }
  metadata_cache_.Clear();
  Publish();
  const auto view = Pin();
  Log(Level::kInfo, "serving",
      {{"collection", schema_.name},
       {"model_version", view->model_version},
       {"items", view->snapshot->stats().items}});
}

void Collection::Publish() {
  const auto follower = live();
  if (follower == nullptr || !follower->cursor().whole()) return;
  auto view =
      std::make_shared<View>(View{follower->Pin(), follower->cursor().head()});
  // Released after the lock, since it may be the last hold on a large index.
  const std::shared_ptr<const View> previous = Pin();
  const bool current = view->head.live_hash == follower->model_hash();
  view->model_version =
      current ? view->head.live_model : previous->model_version;
  view->activation = current ? view->head.activation : previous->activation;
  view->model_token = Token{schema_.uid, view->activation}.ToString();
  {
    const std::lock_guard lock(mutex_);
    view_ = std::move(view);
    if (current) problem_ = absl::OkStatus();
  }
  published_.notify_all();
  if (!current) runtime_.model_changed.Raise();
  if (follower->NeedsMaintenance()) runtime_.rows_arrived.Raise();
}

absl::Status Collection::AwaitActivation(int64_t activation) const {
  std::unique_lock lock(mutex_);
  const bool reached = published_.wait_for(lock, kCatchUpWait, [&] {
    return view_ != nullptr && view_->activation >= activation;
  });
  return reached ? absl::OkStatus() : StillBehind(schema_, "the newest model");
}

absl::StatusOr<std::shared_ptr<Follower>> Collection::Prepare(
    const HashedModel& model, const Workers& workers) {
  ASSIGN_OR_RETURN(const store::Head head,
                   runtime_.store.Get(store::ReadHead, schema_));
  ASSIGN_OR_RETURN(const int64_t items,
                   runtime_.store.Get(store::CountItems, schema_.uid));
  RETURN_IF_ERROR(
      runtime_.memory
          .Reserve(
              Index::EstimateMemory(items, model.model->output_dimension()),
              MemoryBudget::Purpose::kBackground,
              "an index under another model, beside the live one,")
          .status());
  auto follower = std::make_shared<Follower>(runtime_, head, model);
  RETURN_IF_ERROR(follower->CatchUp(workers));
  return follower;
}

absl::Status Collection::SwitchTo(const HashedModel& model,
                                  const Workers& workers,
                                  absl::FunctionRef<absl::Status()> activate) {
  ASSIGN_OR_RETURN(const Lock switching,
                   LockUnlessStopped(switch_mutex_, workers));
  if (const auto follower = live();
      follower != nullptr && follower->model_hash() == model.hash) {
    RETURN_IF_ERROR(activate());
    return Sync();
  }
  if (const Lock lock = TryLock(preview_mutex_, {})) preview_.reset();

  ASSIGN_OR_RETURN(std::shared_ptr<Follower> next, Prepare(model, workers));
  {
    const auto old = Pin();
    RETURN_IF_ERROR(
        next->StartGraph(old ? old->snapshot.get() : nullptr, workers));
  }
  // The second round takes in what was written during the first.
  for (int round = 0; round < 2; ++round) {
    RETURN_IF_ERROR(next->CatchUp(workers));
    RETURN_IF_ERROR(next->MaintainUntilIdle(workers));
  }
  next->SaveGraph();
  RETURN_IF_ERROR(activate());

  // The model is live now, whether or not the caller still waits.
  const Workers regardless = Background();
  RETURN_IF_ERROR(next->CatchUp(regardless));
  std::shared_ptr<Follower> replaced = live();  // To be freed without the lock.
  {
    ASSIGN_OR_RETURN(const Lock syncing,
                     LockUnlessStopped(sync_mutex_, regardless));
    RETURN_IF_ERROR(next->CatchUp(regardless));
    if (next->cursor().head().live_hash == model.hash) Install(std::move(next));
  }
  replaced.reset();
  malloc_trim(0);
  return absl::OkStatus();
}

void Collection::FollowActivation() {
  const auto behind = [this] {
    const auto view = Pin();
    return view && view->activation != view->head.activation ? view : nullptr;
  };
  const auto view = behind();
  if (view == nullptr || BackingOff()) return;
  // A switch that is under way on this server is most likely to this model.
  if (!TryLock(switch_mutex_, {})) return;
  const Workers workers = runtime_.Background([&] {
    const auto now = behind();
    return !abandoned_ && now && now->head.live_hash == view->head.live_hash
               ? absl::OkStatus()
               : absl::UnavailableError("the live model has changed again");
  });
  SetProblem(CatchExceptions([&]() -> absl::Status {
    ASSIGN_OR_RETURN(
        const HashedModel model,
        runtime_.store.Get(LoadModel, schema_, view->head.live_model));
    return SwitchTo(model, workers, [] { return absl::OkStatus(); });
  }));
}

absl::StatusOr<std::shared_ptr<const Snapshot>> Collection::Preview(
    int64_t model_version, const Workers& workers) {
  RETURN_IF_ERROR(Sync());
  if (const auto view = Pin(); view && view->model_version == model_version) {
    return view->snapshot;
  }
  ASSIGN_OR_RETURN(const store::ModelRow row,
                   runtime_.store.Get(store::ReadModel, schema_, model_version,
                                      store::ModelFile::kOmit));
  ASSIGN_OR_RETURN(const Lock lock, LockUnlessStopped(preview_mutex_, workers));
  if (preview_ == nullptr || preview_->model_hash() != row.hash ||
      !preview_->CatchUp(workers).ok()) {
    preview_.reset();
    ASSIGN_OR_RETURN(const HashedModel model,
                     runtime_.store.Get(LoadModel, schema_, model_version));
    ASSIGN_OR_RETURN(preview_, Prepare(model, workers));
  }
  preview_use_ = Clock::now();
  return preview_->Pin();
}

absl::StatusOr<bool> Collection::Maintain() {
  if (const Lock lock = TryLock(preview_mutex_, {});
      lock && Clock::now() - preview_use_ > kPreviewLife) {
    preview_.reset();
  }
  const auto follower = live();
  if (follower == nullptr) return false;
  if (follower->GraphIsWorthSaving()) follower->SaveGraph();
  if (!follower->NeedsMaintenance()) return false;

  const Workers workers = Background(follower.get());
  const absl::Status status = follower->Maintain(workers);
  if (!workers.Check().ok()) return false;
  RETURN_IF_ERROR(status);
  ASSIGN_OR_RETURN(const Lock lock, LockUnlessStopped(sync_mutex_, workers));
  Publish();
  return true;
}

void Collection::SaveGraph() {
  if (const auto follower = live()) follower->SaveGraph();
}

}  // namespace nearbound
