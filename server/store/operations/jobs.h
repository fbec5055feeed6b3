#pragma once

#include "nearbound/v1/models.pb.h"
#include "server/store/jobs.h"
#include "server/store/operations/mutation.h"

namespace nearbound::operations {

absl::StatusOr<store::JobRow> ReadJob(store::Store& store,
                                      std::string_view collection, int64_t id);

// Newest first, from the first below `before`, without their reports.
absl::Status ListJobs(store::Store& store, std::string_view collection,
                      int64_t before, int64_t size, v1::ListJobsResponse& page);

// A job that has ended stays as it is.
absl::Status CancelJob(const Mutation& mutation, int64_t id, v1::Job& reply);

}  // namespace nearbound::operations
