#include "server/jobs/trainer.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "base/status.h"
#include "nearbound/v1/collections.pb.h"
#include "server/jobs/examples.h"
#include "server/jobs/lease.h"
#include "server/jobs/queue.h"
#include "server/runtime/log.h"
#include "server/store/model_records.h"
#include "server/store/records.h"
#include "server/training_messages.h"
#include "server/trials/trial.h"
#include "training/train.h"

namespace nearbound {
namespace {

// A job that keeps killing its worker must not do so for ever.
constexpr int64_t kMaxAttempts = 5;

// Where the stages begin, as shares of a job's progress.
constexpr double kLearningBegins = 0.05;
constexpr double kIndexingBegins = 0.8;

absl::Status Change(
    Runtime& runtime, const store::Schema& schema,
    absl::FunctionRef<absl::Status(store::Connection&, store::Head&)> change) {
  return runtime.store.Write(
      schema.name, {},
      [&](store::Connection& db, store::VersionBatch& versions) {
        return versions
            .Write(db, schema.name, schema.uid,
                   [&](store::Head& head) { return change(db, head); })
            .status();
      });
}

absl::Status QueueRetraining(store::Connection& db, store::Head& head) {
  ASSIGN_OR_RETURN(const auto request, DueRetraining(db, head));
  if (!request) return absl::AbortedError("no longer due");
  return QueueJob(db, head, *request, /*automatic=*/true).status();
}

// Reads the store only for a collection that has enough new judgements.
bool IsRetrainingDue(Runtime& runtime, const store::Head& head) {
  return WantsRetraining(head) &&
         runtime.store.Get(DueRetraining, head).value_or(std::nullopt);
}

// One attempt at one job, from its claim to its end.
class Attempt {
 public:
  Attempt(Runtime& runtime, Collection& collection)
      : runtime_(runtime), collection_(collection) {}

  // Aborted if another worker was quicker.
  absl::Status Claim(int64_t id, std::chrono::milliseconds length) {
    store::JobRow row;
    v1::Job job;
    RETURN_IF_ERROR(
        Change(runtime_, collection_.schema(),
               [&](store::Connection& db, store::Head& head) -> absl::Status {
                 ASSIGN_OR_RETURN(row, store::ReadJob(db, head, id));
                 ASSIGN_OR_RETURN(const int64_t now, db.Now());
                 if (row.lease_end > now)
                   return absl::AbortedError("already held");
                 RETURN_IF_ERROR(Decode(row.request, request_));
                 RETURN_IF_ERROR(Decode(row.status, job));
                 job.set_state(v1::Job::RUNNING);
                 job.set_progress(0);
                 job.set_stage("loading examples");
                 if (!job.has_model_version())
                   job.set_new_judgement_count(head.new_judgements);
                 row.status = job.SerializeAsString();
                 row.lease_end = now + length.count();
                 ++row.fence;
                 claimed_ = head;
                 return store::UpdateJob(db, row, row.fence - 1);
               }));
    lease_.emplace(runtime_.store, std::move(row), std::move(job), length);
    return absl::OkStatus();
  }

  // Unavailable leaves the job to be tried again, here or elsewhere.
  absl::Status Run() {
    const int64_t id = lease_->row().id;
    Log(Level::kInfo, "job started",
        {{"collection", claimed_.name},
         {"job", id},
         {"attempt", lease_->row().fence}});
    absl::Status status = CatchExceptions([&] { return Work(); });
    Log(status.ok() ? Level::kInfo : Level::kWarning, "job ended",
        {{"collection", claimed_.name}, {"job", id}, {"outcome", status}});
    if (status.ok() || absl::IsUnavailable(status)) return status;

    v1::Job job = lease_->job();
    job.set_error(std::string(status.message()));
    const absl::Status ended = runtime_.store.Write([&](store::Connection& db) {
      return EndJob(db, lease_->row(), job, v1::Job::FAILED);
    });
    if (ended.ok()) ++runtime_.jobs.failed;
    return absl::IsAborted(ended) ? absl::OkStatus() : ended;
  }

 private:
  absl::Status Work() {
    if (lease_->row().fence > kMaxAttempts) {
      return FailedPrecondition(
          "the job was interrupted %d times, and is not tried again. See the "
          "servers' logs, then train again.",
          kMaxAttempts);
    }
    const Workers workers =
        runtime_.Background([this] { return lease_->Check(); });
    // An earlier attempt may have stored its model already.
    if (!lease_->job().has_model_version()) {
      ASSIGN_OR_RETURN(const TrainingResult result, Learn(workers));
      Log(Level::kInfo, "model trained",
          {{"collection", claimed_.name},
           {"job", lease_->row().id},
           {"verdict", result.report.explanation}});
      const bool promote = result.promote || request_.force();
      RETURN_IF_ERROR(lease_->Update([&](v1::Job& job) {
        return StoreModel(result, /*end=*/!promote, job);
      }));
      if (!promote) {
        Ended(runtime_.jobs.turned_down);
        return absl::OkStatus();
      }
    }
    return Promote(workers);
  }

  absl::Status Promote(const Workers& workers) {
    lease_->Report(kIndexingBegins, "re-indexing");
    const int64_t version = lease_->job().model_version();
    if (const v1::Job job = lease_->job();
        job.has_won_trial() &&
        job.won_trial().live_version() != claimed_.live_model) {
      return FailedPrecondition(
          "model %d won its trial against model %d, but model %d has gone live "
          "since. Put it on trial again.",
          version, job.won_trial().live_version(), claimed_.live_model);
    }
    ASSIGN_OR_RETURN(const HashedModel model,
                     runtime_.store.Get(LoadModel, claimed_, version));
    absl::Status status =
        collection_.model_switch.SwitchTo(model, ModelSwitch::Requester::kJob,
                                          workers, [&] { return Activate(); });
    if (status.ok() || absl::IsUnavailable(status)) return status;
    return Error(status.code(),
                 "model %d was trained and is stored, but did not go live: %s",
                 version, status.message());
  }

  absl::StatusOr<TrainingResult> Learn(const Workers& workers) {
    ASSIGN_OR_RETURN(const TrainingOptions options,
                     FromProto(request_.options()));
    ASSIGN_OR_RETURN(const Baselines baselines,
                     runtime_.store.Get(LoadBaselines, claimed_));
    RETURN_IF_ERROR(collection_.live.Sync(claimed_.version));
    MemoryBudget::Reservation memory = runtime_.memory.Hold();
    StoredExamples stored;
    if (const auto view = collection_.live.Pin()) {
      ASSIGN_OR_RETURN(
          stored,
          LoadExamples(runtime_, *view, request_.label_field(),
                       MaxTrainingRows(claimed_.dimension), memory, workers));
    } else {
      return absl::UnavailableError("the collection is being reloaded");
    }
    items_ = stored.examples.collection_size;

    auto result =
        Train(stored.examples, baselines, options, workers,
              [this](double done, std::string_view stage) {
                lease_->Report(
                    std::lerp(kLearningBegins, kIndexingBegins, done), stage);
              });
    if (result.ok()) {
      result->report.counts.skipped_judgements += stored.skipped_judgements;
    } else if (absl::IsFailedPrecondition(result.status()) &&
               stored.skipped_judgements > 0) {
      return FailedPrecondition(
          "%s %d judgements were skipped, as their items were deleted or "
          "changed.",
          result.status().message(), stored.skipped_judgements);
    }
    return result;
  }

  // Before its index is built, so that no failure there can lose it.
  absl::Status StoreModel(const TrainingResult& result, bool end,
                          v1::Job& job) {
    return Change(
        runtime_, claimed_,
        [&](store::Connection& db, store::Head& head) -> absl::Status {
          job.set_model_version(head.next_model);
          *job.mutable_report() = ToProto(result.report);
          job.mutable_report()->set_label_field(request_.label_field());
          v1::Model description;
          description.set_origin(v1::Model::TRAINED);
          description.set_trained_item_count(items_);
          *description.mutable_report() = job.report();
          RETURN_IF_ERROR(AddModel(db, head, job.model_version(), *result.model,
                                   description));
          if (end && result.report.verdict == Verdict::kNotEnoughEvidence &&
              head.activation == claimed_.activation) {
            ASSIGN_OR_RETURN(const bool started,
                             OfferForTrial(db, head, job.model_version()));
            job.set_on_trial(started);
          }
          if (end) return Succeed(db, head, job);
          ASSIGN_OR_RETURN(store::JobRow row,
                           store::ReadJob(db, head, job.id()));
          row.status = job.SerializeAsString();
          return store::UpdateJob(db, row, lease_->row().fence);
        });
  }

  // Ends the job in the same write, so that it never takes effect twice.
  absl::Status Activate() {
    RETURN_IF_ERROR(Change(
        runtime_, claimed_,
        [&](store::Connection& db, store::Head& head) -> absl::Status {
          if (head.activation != claimed_.activation) {
            return absl::AbortedError(
                "another model was activated while the job ran");
          }
          v1::Job job = lease_->job();
          RETURN_IF_ERROR(ActivateModel(db, head, job.model_version()));
          job.set_activated(true);
          job.set_model_token(Token{head.uid, head.activation}.ToString());
          return Succeed(db, head, job);
        }));
    Ended(runtime_.jobs.activated);
    return absl::OkStatus();
  }

  absl::Status Succeed(store::Connection& db, store::Head& head, v1::Job& job) {
    head.new_judgements -=
        std::min<int64_t>(head.new_judgements, job.new_judgement_count());
    return EndJob(db, lease_->row(), job, v1::Job::SUCCEEDED);
  }

  void Ended(std::atomic<int>& count) {
    ++count;
    collection_.live.Sync()
        .IgnoreError();  // The watcher would do it soon anyway.
  }

  Runtime& runtime_;
  Collection& collection_;
  store::Head claimed_;
  v1::TrainRequest request_;
  size_t items_ = 0;
  std::optional<Lease> lease_;
};

}  // namespace

absl::StatusOr<bool> RunNextJob(Runtime& runtime, Catalog& catalog,
                                std::chrono::milliseconds lease_length) {
  std::map<int64_t, store::JobRow> oldest_by_uid;
  int64_t now = 0;
  RETURN_IF_ERROR(
      runtime.store.Read([&](store::Connection& db) -> absl::Status {
        ASSIGN_OR_RETURN(now, db.Now());
        ASSIGN_OR_RETURN(const auto jobs, store::AllUnfinishedJobs(db));
        for (const store::JobRow& job : jobs) {
          oldest_by_uid.try_emplace(job.uid, job);
        }
        return absl::OkStatus();
      }));

  // Collections take turns: the one whose job has waited longest goes first.
  std::multimap<std::string, std::pair<std::shared_ptr<Collection>, int64_t>>
      free_by_age;
  for (const std::shared_ptr<Collection>& collection : catalog.All()) {
    const auto view = collection->live.Pin();
    if (view == nullptr) continue;
    const auto oldest = oldest_by_uid.find(view->head.uid);
    if (oldest == oldest_by_uid.end()) {
      if (IsRetrainingDue(runtime, view->head) &&
          Change(runtime, view->head, QueueRetraining).ok()) {
        runtime.job_queued.Raise();
      }
    } else if (oldest->second.lease_end <= now) {
      v1::Job job;
      RETURN_IF_ERROR(Decode(oldest->second.status, job));
      free_by_age.insert({job.create_time(), {collection, job.id()}});
    }
  }

  for (const auto& [age, job] : free_by_age) {
    Attempt attempt(runtime, *job.first);
    const absl::Status claimed = attempt.Claim(job.second, lease_length);
    if (absl::IsAborted(claimed) || absl::IsNotFound(claimed)) continue;
    RETURN_IF_ERROR(claimed);
    RETURN_IF_ERROR(attempt.Run());
    return true;
  }
  return false;
}

absl::Status CountJobs(Runtime& runtime) {
  ASSIGN_OR_RETURN(const auto jobs,
                   runtime.store.Get(store::AllUnfinishedJobs));
  const auto unclaimed = std::ranges::count(jobs, 0, &store::JobRow::fence);
  runtime.jobs.queued = unclaimed;
  runtime.jobs.running = std::ssize(jobs) - unclaimed;
  return absl::OkStatus();
}

}  // namespace nearbound
