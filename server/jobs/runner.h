// Claims jobs and sees them to their end.
#pragma once

#include <chrono>

#include "server/embed/embedders.h"
#include "server/engine/catalog.h"
#include "server/engine/runtime.h"
#include "server/jobs/kind.h"

namespace nearbound {

// Claims one job of `kind` that nobody holds, and runs it to its end. Returns
// whether there was one. First queues the automatic jobs of that kind that are
// due.
absl::StatusOr<bool> RunNextJob(Runtime& runtime, Catalog& catalog,
                                embed::Embedders& embedders, JobKind kind,
                                std::chrono::milliseconds lease_length);

// Updates the counts of unfinished jobs in `runtime`.
absl::Status CountJobs(Runtime& runtime);

}  // namespace nearbound
