// Ending jobs, inside a transaction.
#pragma once

#include <string>

#include "nearbound/v1/models.pb.h"
#include "server/store/jobs.h"

namespace nearbound {

// Saves `job` with a final `state`, if `row` still holds it. Aborted if not.
absl::Status EndJob(store::Connection& db, store::JobRow row, v1::Job& job,
                    v1::Job::State state);

// Its worker, if it has one, notices at its next heartbeat.
absl::Status CancelJob(store::Connection& db, const store::JobRow& row,
                       const std::string& reason);

absl::Status CancelUnfinishedJobs(store::Connection& db, int64_t uid,
                                  const std::string& reason,
                                  int64_t spared = 0);

}  // namespace nearbound
