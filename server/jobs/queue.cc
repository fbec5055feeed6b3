#include "server/jobs/queue.h"

#include <algorithm>

#include "base/status.h"
#include "nearbound/v1/collections.pb.h"
#include "server/store/items.h"
#include "server/store/records.h"
#include "server/training_messages.h"
#include "training/train.h"

namespace nearbound {
namespace {

constexpr size_t kMaxUnfinishedJobs = 8;

absl::Status Insert(store::Connection& db, store::Head& head,
                    const v1::TrainRequest& request, v1::Job& job) {
  ASSIGN_OR_RETURN(const int64_t now, db.Now());
  job.set_collection(head.name);
  job.set_id(++head.last_job);
  job.set_state(v1::Job::QUEUED);
  job.set_stage("waiting for a worker");
  job.set_create_time(FormatTime(now));
  return store::InsertJob(db, {.uid = head.uid,
                               .id = job.id(),
                               .request = request.SerializeAsString(),
                               .status = job.SerializeAsString()});
}

absl::Status CheckRoom(store::Connection& db, const store::Head& head,
                       JobKind kind, size_t most) {
  ASSIGN_OR_RETURN(const auto jobs, store::UnfinishedJobs(db, head.uid));
  const size_t unfinished = std::ranges::count_if(
      jobs, [&](const store::JobRow& row) { return KindOf(row) == kind; });
  if (unfinished < most) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted,
               "collection \"%s\" has %d unfinished jobs. Wait for one, or "
               "cancel it.",
               head.name, unfinished);
}

absl::StatusOr<std::optional<store::JobRow>> NewestTraining(
    store::Connection& db, const store::Head& head) {
  for (int64_t before = head.last_job + 1;;) {
    ASSIGN_OR_RETURN(auto newest, store::ListJobs(db, head.uid, before, 1));
    if (newest.empty()) return std::nullopt;
    if (KindOf(newest[0]) == JobKind::kTraining) return std::move(newest[0]);
    before = newest[0].id;
  }
}

}  // namespace

JobKind KindOf(const v1::Job& job) {
  if (job.has_copy()) return JobKind::kCopy;
  return job.has_deduplication() ? JobKind::kDeduplication : JobKind::kTraining;
}

JobKind KindOf(const store::JobRow& row) {
  v1::Job job;
  Decode(row.status, job).IgnoreError();  // Claiming it will report damage.
  return KindOf(job);
}

absl::Status CheckTrainingOptions(const v1::TrainingOptions& options,
                                  const store::Schema& schema) {
  ASSIGN_OR_RETURN(const TrainingOptions parsed, FromProto(options));
  return parsed.ValidateFor(schema.dimension);
}

absl::StatusOr<v1::Job> QueueJob(store::Connection& db, store::Head& head,
                                 const v1::TrainRequest& request,
                                 bool automatic) {
  RETURN_IF_ERROR(CheckTrainingOptions(request.options(), head));
  int64_t labelled = 0;
  if (!request.label_field().empty()) {
    ASSIGN_OR_RETURN(labelled, store::CountItems(db, head.uid));
  }
  RETURN_IF_ERROR(
      CheckSupervision(head.judgements + head.feedback, 0, labelled));
  RETURN_IF_ERROR(CheckRoom(db, head, JobKind::kTraining,
                            automatic ? 1 : kMaxUnfinishedJobs));

  v1::Job job;
  job.set_automatic(automatic);
  job.set_new_judgement_count(head.new_judgements);
  RETURN_IF_ERROR(Insert(db, head, request, job));
  return job;
}

absl::StatusOr<int64_t> QueueActivation(store::Connection& db,
                                        store::Head& head,
                                        const v1::ModelTrial& won) {
  v1::Job job;
  job.set_model_version(won.candidate_version());
  *job.mutable_won_trial() = won;
  RETURN_IF_ERROR(Insert(db, head, {}, job));
  return job.id();
}

absl::StatusOr<v1::Job> QueueDeduplication(store::Connection& db,
                                           store::Head& head,
                                           const v1::Deduplication& asked) {
  RETURN_IF_ERROR(
      CheckRoom(db, head, JobKind::kDeduplication, kMaxUnfinishedJobs));
  v1::Job job;
  *job.mutable_deduplication() = asked;
  RETURN_IF_ERROR(Insert(db, head, {}, job));
  return job;
}

absl::StatusOr<v1::Job> QueueCopy(store::Connection& db, store::Head& head,
                                  const v1::Copy& copy) {
  v1::Job job;
  *job.mutable_copy() = copy;
  RETURN_IF_ERROR(Insert(db, head, {}, job));
  head.copy_job = job.id();
  return job;
}

absl::Status SubmitJob(const operations::Mutation& mutation,
                       const v1::TrainRequest& request, v1::Job& reply) {
  return mutation.WriteVersion([&](store::Connection& db,
                                   store::Head& head) -> absl::Status {
    ASSIGN_OR_RETURN(reply, QueueJob(db, head, request, /*automatic=*/false));
    return absl::OkStatus();
  });
}

bool WantsRetraining(const store::Head& head) {
  v1::AutoTraining setting;
  return head.auto_training_paused == 0 &&
         setting.ParseFromString(head.auto_training) &&
         setting.after_judgements() > 0 &&
         head.new_judgements >= setting.after_judgements() &&
         (!setting.label_field().empty() ||
          CheckSupervision(head.judgements + head.feedback, 0, 0).ok());
}

absl::StatusOr<std::optional<v1::TrainRequest>> DueRetraining(
    store::Connection& db, const store::Head& head) {
  std::optional<v1::TrainRequest> request;
  if (!WantsRetraining(head)) return request;
  v1::AutoTraining setting;
  RETURN_IF_ERROR(Decode(head.auto_training, setting));
  request.emplace().set_label_field(setting.label_field());
  *request->mutable_options() = setting.options();

  ASSIGN_OR_RETURN(const auto newest, NewestTraining(db, head));
  if (newest) {
    v1::Job last;
    RETURN_IF_ERROR(Decode(newest->status, last));
    if (last.state() != v1::Job::SUCCEEDED &&
        std::abs(head.new_judgements - last.new_judgement_count()) * 10 <
            setting.after_judgements() &&
        newest->request == request->SerializeAsString()) {
      request.reset();
    }
  }
  return request;
}

}  // namespace nearbound
