// Passes graphs, which cost most to build, through the store's cache: to other
// replicas, and to a later index under the same model, as after a rollback.
#pragma once

#include "server/engine/follower.h"
#include "server/engine/runtime.h"

namespace nearbound {

// Links a loaded follower's rows with the graphs saved under its model, and
// says whether there were sound ones. For the follower's merging thread.
absl::StatusOr<bool> AdoptSavedGraphs(Runtime& runtime, Follower& follower,
                                      const Workers& workers);

// Does nothing if little has changed. A failure is logged and costs only time.
void SaveGraphs(Runtime& runtime, Follower& follower);

}  // namespace nearbound
