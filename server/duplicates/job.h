// The job that finds a collection's duplicates and stores them.
#pragma once

#include "nearbound/v1/duplicates.pb.h"
#include "server/engine/live_index.h"
#include "server/jobs/attempt.h"

namespace nearbound::duplicates {

// FailedPrecondition unless `view`'s model can do what is `asked`.
absl::Status CheckModel(const v1::Deduplication& asked, const View& view);

// Ends the job, unless it returns an error. It starts afresh each time, from
// the items and the model that this server then has.
absl::Status RunJob(const Attempt& attempt);

}  // namespace nearbound::duplicates
