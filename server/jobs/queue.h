// Queuing jobs.
#pragma once

#include <optional>
#include <string>

#include "nearbound/v1/models.pb.h"
#include "server/jobs/kind.h"
#include "server/store/collections.h"
#include "server/store/job_records.h"
#include "server/store/operations/mutation.h"

namespace nearbound {

JobKind KindOf(const v1::Job& job);
JobKind KindOf(const store::JobRow& row);

// InvalidArgument if the options do not suit the collection.
absl::Status CheckTrainingOptions(const v1::TrainingOptions& options,
                                  const store::Schema& schema);

// Inside a write to the collection. FailedPrecondition if there is plainly too
// little to learn from.
absl::StatusOr<v1::Job> QueueJob(store::Connection& db, store::Head& head,
                                 const v1::TrainRequest& request,
                                 bool automatic);

// The same for a job that activates the trial's candidate. Returns its id.
absl::StatusOr<int64_t> QueueActivation(store::Connection& db,
                                        store::Head& head,
                                        const v1::ModelTrial& won);

// The same for a job that finds duplicates.
absl::StatusOr<v1::Job> QueueDeduplication(store::Connection& db,
                                           store::Head& head,
                                           const v1::Deduplication& asked);

// The same for the job that fills a new collection from another.
absl::StatusOr<v1::Job> QueueCopy(store::Connection& db, store::Head& head,
                                  const v1::Copy& copy);

// QueueJob for a user's request, in a transaction of its own.
absl::Status SubmitJob(const operations::Mutation& mutation,
                       const v1::TrainRequest& request, v1::Job& reply);

// Whether the collection has enough new judgements for automatic training.
bool WantsRetraining(const store::Head& head);

// The automatic training to queue, if one is wanted. None is while it would
// all but repeat the last training, which failed or was cancelled.
absl::StatusOr<std::optional<v1::TrainRequest>> DueRetraining(
    store::Connection& db, const store::Head& head);

}  // namespace nearbound
