#include "server/engine/upkeep.h"

#include <algorithm>

#include "server/engine/saved_graphs.h"
#include "server/runtime/log.h"

namespace nearbound {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr milliseconds kRetryPause{500};
constexpr seconds kLongestWithoutCheckpoint{5};
constexpr milliseconds kShortestBetweenCheckpoints{500};
constexpr seconds kPauseBeforeSavingGraphs{1};
constexpr std::chrono::minutes kLongestWithoutSavingGraphs{5};

}  // namespace

Upkeep::Upkeep(Runtime& runtime, LiveIndex& live)
    : runtime_(runtime), live_(live), last_graphs_(runtime.clock.Now()) {}

absl::Status Upkeep::problem() const {
  const auto follower = live_.follower();
  if (follower == nullptr) return absl::OkStatus();
  absl::Status status = follower->index().NeedsMaintenance() ? maintained_.Get()
                                                             : absl::OkStatus();
  status.Update(checkpointed_.Get());
  return status;
}

Workers Upkeep::WhileLive(const Follower& follower) {
  return live_.Background([this, &follower] {
    return &follower == live_.follower().get()
               ? absl::OkStatus()
               : absl::CancelledError("the index was replaced");
  });
}

void Upkeep::Report(LastOutcome& last, const absl::Status& outcome,
                    const char* failure) {
  if (last.Set(outcome) && !outcome.ok()) {
    Log(Level::kWarning, failure,
        {{"collection", live_.schema().name}, {"error", outcome}});
  }
}

bool Upkeep::ShouldMaintain() const {
  const auto follower = live_.follower();
  if (follower == nullptr || !follower->index().NeedsMaintenance())
    return false;
  const MutexLock lock(mutex_);
  return runtime_.clock.Now() >= next_maintenance_;
}

void Upkeep::Maintain() {
  const auto follower = live_.follower();
  if (follower == nullptr) return;
  const Workers workers = WhileLive(*follower);
  const absl::Status status = follower->index().Maintain(workers);
  if (!workers.Check().ok()) return;
  if (absl::IsDataLoss(status)) return live_.Discard(*follower, status);
  live_.Publish();
  Report(maintained_, status, "cannot index the collection");
  const MutexLock lock(mutex_);
  if (!status.ok()) next_maintenance_ = runtime_.clock.Now() + kRetryPause;
}

Upkeep::Contents Upkeep::ContentsOf(const View& view) {
  const IndexStats& stats = view.snapshot->stats();
  return {view.activation, stats.layout, stats.effort_factor};
}

// A restart can go on only from a version that the store still remembers, so a
// checkpoint is due well within the retention of any write.
bool Upkeep::CheckpointIsDue(Clock::Duration after) const {
  const auto view = live_.Pin();
  if (view == nullptr) return false;
  const MutexLock lock(mutex_);
  const bool rebuilt = ContentsOf(*view) != saved_;
  if (rebuilt && view->snapshot->stats().unindexed_items == 0) {
    after = std::min<Clock::Duration>(after, kShortestBetweenCheckpoints);
  }
  return (rebuilt || view->head.stamp != saved_stamp_) &&
         runtime_.clock.Now() - last_checkpoint_ >= after;
}

void Upkeep::WriteCheckpoint() {
  const auto [follower, view] = live_.PinWithFollower();
  if (view == nullptr) return;
  const absl::Status status =
      follower->WriteCheckpoint({view->snapshot, view->head});
  if (live_.Background().Check().ok())
    Report(checkpointed_, status, "cannot save the index");
  const MutexLock lock(mutex_);
  last_checkpoint_ = runtime_.clock.Now();
  if (!status.ok()) return;
  saved_ = ContentsOf(*view);
  saved_stamp_ = view->head.stamp;
}

bool Upkeep::GraphsAreDue() const {
  const auto follower = live_.follower();
  if (follower == nullptr || follower->changes() == 0) return false;
  const Index& index = follower->index();
  if (follower->changes() <= index.Pin()->stats().items / 10) return false;
  const bool quiet = index.SinceLastWrite() > kPauseBeforeSavingGraphs &&
                     !index.NeedsMaintenance();
  const MutexLock lock(mutex_);
  return quiet ||
         runtime_.clock.Now() - last_graphs_ > kLongestWithoutSavingGraphs;
}

bool Upkeep::ShouldSave() const {
  return CheckpointIsDue(CheckpointPeriod()) || GraphsAreDue();
}

Clock::Duration Upkeep::CheckpointPeriod() const {
  return std::min<Clock::Duration>(runtime_.retention / 4,
                                   kLongestWithoutCheckpoint);
}

void Upkeep::Save() {
  if (CheckpointIsDue(CheckpointPeriod())) WriteCheckpoint();
  const auto follower = live_.follower();
  if (follower == nullptr || !GraphsAreDue()) return;
  SaveGraphs(runtime_, *follower);
  const MutexLock lock(mutex_);
  last_graphs_ = runtime_.clock.Now();
}

void Upkeep::SaveAll() {
  if (CheckpointIsDue({})) WriteCheckpoint();
  // A server that stops while the store is out of reach should not wait for it.
  const auto follower = live_.follower();
  if (follower != nullptr && runtime_.store_outcome.Get().ok())
    SaveGraphs(runtime_, *follower);
}

bool Upkeep::ShouldAudit() const {
  const auto follower = live_.follower();
  return follower != nullptr && follower->index().NeedsAudit();
}

void Upkeep::Audit() {
  const auto follower = live_.follower();
  if (follower == nullptr) return;
  Index& index = follower->index();
  const double before = index.Pin()->stats().effort_factor;
  if (!index.AuditRecall(WhileLive(*follower)).ok()) return;
  live_.Publish();
  if (const double factor = index.Pin()->stats().effort_factor;
      factor != before) {
    Log(Level::kInfo, "changed the search effort to suit the queries",
        {{"collection", live_.schema().name},
         {"factor", absl::StrFormat("%.3g", factor)}});
  }
}

}  // namespace nearbound
