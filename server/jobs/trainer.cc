#include "server/jobs/trainer.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/status.h"
#include "nearbound/v1/collections.pb.h"
#include "server/engine/token.h"
#include "server/jobs/examples.h"
#include "server/jobs/queue.h"
#include "server/runtime/log.h"
#include "server/store/model_records.h"
#include "server/store/records.h"
#include "server/training_messages.h"
#include "server/trials/trial.h"
#include "training/train.h"

namespace nearbound {
namespace {

// Where the stages begin, as shares of a job's progress.
constexpr double kLearningBegins = 0.05;
constexpr double kIndexingBegins = 0.8;

absl::Status QueueRetraining(store::Connection& db, store::Head& head) {
  ASSIGN_OR_RETURN(const auto request, DueRetraining(db, head));
  if (!request) return absl::AbortedError("no longer due");
  return QueueJob(db, head, *request, /*automatic=*/true).status();
}

class Trainer {
 public:
  explicit Trainer(const Attempt& attempt)
      : attempt_(attempt),
        runtime_(attempt.runtime),
        collection_(attempt.collection),
        claimed_(attempt.claimed),
        lease_(attempt.lease) {}

  absl::Status Run() {
    RETURN_IF_ERROR(Decode(lease_.row().request, request_));
    const Workers& workers = attempt_.workers;
    // An earlier attempt may have stored its model already.
    if (!lease_.job().has_model_version()) {
      ASSIGN_OR_RETURN(const TrainingResult result, Learn(workers));
      Log(Level::kInfo, "model trained",
          {{"collection", claimed_.name},
           {"job", lease_.row().id},
           {"verdict", result.report.explanation}});
      const bool promote = result.promote || request_.force();
      RETURN_IF_ERROR(lease_.Update([&](v1::Job& job) {
        return StoreModel(result, /*end=*/!promote, job);
      }));
      if (!promote) {
        Ended(runtime_.jobs.turned_down);
        return absl::OkStatus();
      }
    }
    return Promote(workers);
  }

 private:
  absl::Status Promote(const Workers& workers) {
    lease_.Report(kIndexingBegins, "re-indexing");
    const int64_t version = lease_.job().model_version();
    if (const v1::Job job = lease_.job();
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
    ASSIGN_OR_RETURN(std::shared_ptr<const View> view, attempt_.Pin());
    MemoryBudget::Reservation memory = runtime_.memory.Hold();
    ASSIGN_OR_RETURN(
        const StoredExamples stored,
        LoadExamples(runtime_, *view, request_.label_field(),
                     MaxTrainingRows(claimed_.dimension), memory, workers));
    view.reset();  // Or its segments would outlast their merging.
    items_ = stored.examples.collection_size;

    auto result =
        Train(stored.examples, baselines, options, workers,
              [this](double done, std::string_view stage) {
                lease_.Report(std::lerp(kLearningBegins, kIndexingBegins, done),
                              stage);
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
    return ChangeCollection(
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
          return store::UpdateJob(db, row, lease_.row().fence);
        });
  }

  // Ends the job in the same write, so that it never takes effect twice.
  absl::Status Activate() {
    RETURN_IF_ERROR(ChangeCollection(
        runtime_, claimed_,
        [&](store::Connection& db, store::Head& head) -> absl::Status {
          if (head.activation != claimed_.activation) {
            return absl::AbortedError(
                "another model was activated while the job ran");
          }
          v1::Job job = lease_.job();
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
    return EndJob(db, lease_.row(), job, v1::Job::SUCCEEDED);
  }

  void Ended(std::atomic<int>& count) {
    ++count;
    collection_.live.Sync()
        .IgnoreError();  // The watcher would do it soon anyway.
  }

  const Attempt& attempt_;
  Runtime& runtime_;
  Collection& collection_;
  const store::Head& claimed_;
  Lease& lease_;
  v1::TrainRequest request_;
  size_t items_ = 0;
};

}  // namespace

absl::Status RunTraining(const Attempt& attempt) {
  return Trainer(attempt).Run();
}

void MaybeQueueRetraining(Runtime& runtime, const store::Head& head) {
  // The store is read only for a collection that has enough new judgements.
  if (WantsRetraining(head) &&
      runtime.store.Get(DueRetraining, head).value_or(std::nullopt) &&
      ChangeCollection(runtime, head, QueueRetraining).ok()) {
    runtime.job_queued.Raise();
  }
}

}  // namespace nearbound
