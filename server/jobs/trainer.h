#pragma once

#include <chrono>

#include "server/engine/catalog.h"
#include "server/engine/runtime.h"

namespace nearbound {

// Queues the automatic jobs that are due, then claims one job that nobody holds
// and runs it to its end. Returns whether there was one.
absl::StatusOr<bool> RunNextJob(Runtime& runtime, Catalog& catalog,
                                std::chrono::milliseconds lease_length);

// Updates the counts of unfinished jobs in `runtime`.
absl::Status CountJobs(Runtime& runtime);

}  // namespace nearbound
