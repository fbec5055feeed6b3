// The job that fills a collection from another and keeps it in step.
#pragma once

#include "server/jobs/attempt.h"

namespace nearbound::copy {

// Runs until an alias moves to the copy, which ends the job, or until it fails
// or loses its lease. It waits out an embedder that is down.
absl::Status RunJob(const Attempt& attempt);

}  // namespace nearbound::copy
