#pragma once

#include "client/client.h"

namespace nearbound {

// Shows a job's progress and returns it once it has ended, in whatever state,
// or its copy is ready.
// Waits out a restart of the server, as the job survives that.
absl::StatusOr<v1::Job> FollowJob(const Client& client, const v1::Job& job);

// An error if the job failed or was cancelled.
absl::Status StatusOfJob(const v1::Job& job);

}  // namespace nearbound
