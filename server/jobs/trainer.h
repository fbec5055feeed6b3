// The job that trains a model, stores it and makes it live.
#pragma once

#include "server/jobs/attempt.h"

namespace nearbound {

// Ends the job, unless it returns an error. It goes on from a model that an
// earlier attempt stored.
absl::Status RunTraining(const Attempt& attempt);

// Queues an automatic training if one is due.
void MaybeQueueRetraining(Runtime& runtime, const store::Head& head);

}  // namespace nearbound
