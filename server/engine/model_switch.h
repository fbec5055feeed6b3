#pragma once

#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "base/mutex.h"
#include "server/engine/live_index.h"

namespace nearbound {

// A model's way into service on one server. It only moves forward, except that
// a failure at any stage leaves the model kStored.
enum class ModelStage {
  kStored,    // In the store, and so safe.
  kBuilding,  // Its index is being built on standby, beside the live one.
  kReady,     // The index is complete, and follows the writes.
  kLive,
};

// Takes one model at a time through those stages, while searches and writes go
// on. Thread-safe.
class ModelSwitch {
 public:
  enum class Requester {
    kJob,   // Waits for a switch that is under way.
    kUser,  // Ends one that is to another model.
  };

  ModelSwitch(Runtime& runtime, LiveIndex& live)
      : runtime_(runtime), live_(live) {}

  // Of the switch that is under way; kLive if there is none.
  ModelStage stage() const;

  // Why this server lacks the model that the store names live; or OK.
  absl::Status problem() const;

  // Makes `model`, which must be stored, ready. Then runs `activate`, and swaps
  // the index in if the store names that model live. Aborted if a user asked
  // for another before that.
  absl::Status SwitchTo(const HashedModel& model, Requester requester,
                        const Workers& workers,
                        absl::FunctionRef<absl::Status()> activate);

  // Switches to a model that another server has activated, if one is due.
  bool ShouldFollow() const;
  void Follow();

  // Applies recent writes to the index being built, so that the store never
  // forgets them first, however long the build takes.
  bool ShouldKeepUp() const;
  void KeepUp();

 private:
  struct Attempt {
    int64_t model_hash;
    ModelStage stage = ModelStage::kStored;
    bool superseded = false;
    std::shared_ptr<Follower> follower;  // Once it has read every item.
  };

  absl::Status Begin(int64_t model_hash, Requester requester,
                     const Workers& workers);
  absl::Status Advance(const HashedModel& model, const Workers& workers,
                       absl::FunctionRef<absl::Status()> activate);
  absl::StatusOr<std::shared_ptr<Follower>> Build(const HashedModel& model,
                                                  const Workers& workers);
  absl::Status CheckWanted() const;
  void Enter(ModelStage stage);
  bool Serves(int64_t model_hash) const;
  std::shared_ptr<const View> ViewIfBehind() const;
  std::shared_ptr<Follower> next() const;

  Runtime& runtime_;
  LiveIndex& live_;
  LastOutcome followed_;
  std::atomic<Clock::Time> next_keep_up_ = Clock::Time();

  Mutex keeping_up_ ABSL_ACQUIRED_BEFORE(mutex_);  // Held by KeepUp.
  mutable Mutex mutex_;
  CondVar ended_;
  std::optional<Attempt> attempt_ ABSL_GUARDED_BY(mutex_);
  int waiting_ ABSL_GUARDED_BY(mutex_) = 0;
  Clock::Time next_follow_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound
