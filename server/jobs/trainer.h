#pragma once

#include <chrono>

#include "server/catalog/catalog.h"
#include "server/runtime/runtime.h"

namespace nearbound {

// Queues the automatic jobs that are due, then claims one job that nobody holds
// and runs it to its end. Returns whether there was one.
absl::StatusOr<bool> RunNextJob(Runtime& runtime, Catalog& catalog,
                                std::chrono::milliseconds lease_length);

// Updates the counts of unfinished jobs in `runtime`.
absl::Status CountJobs(Runtime& runtime);

}  // namespace nearbound
