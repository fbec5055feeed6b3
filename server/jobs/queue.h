// Queuing and ending jobs, inside a write to their collection.
#pragma once

#include <optional>
#include <string>

#include "nearbound/v1/models.pb.h"
#include "server/store/collections.h"
#include "server/store/jobs.h"

namespace nearbound {

// InvalidArgument if the options do not suit the collection.
absl::Status CheckTrainingOptions(const v1::TrainingOptions& options,
                                  const store::Schema& schema);

// FailedPrecondition if there is plainly too little to learn from.
absl::StatusOr<v1::Job> QueueJob(store::Connection& db, store::Head& head,
                                 const v1::TrainRequest& request,
                                 bool automatic);

// Whether the collection has enough new judgements for automatic training.
bool WantsRetraining(const store::Head& head);

// The automatic training to queue, if one is wanted. None is while it would
// all but repeat the last job, which failed or was cancelled.
absl::StatusOr<std::optional<v1::TrainRequest>> DueRetraining(
    store::Connection& db, const store::Head& head);

// Saves `job` with a final `state`, if `row` still holds it. Aborted if not.
absl::Status EndJob(store::Connection& db, store::JobRow row, v1::Job& job,
                    v1::Job::State state);

// Its worker, if it has one, notices at its next heartbeat.
absl::Status CancelJob(store::Connection& db, const store::JobRow& row,
                       const std::string& reason);

}  // namespace nearbound
