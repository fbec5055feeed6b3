// Building a second index of a collection beside its live one.
#pragma once

#include "server/engine/live_index.h"

namespace nearbound {

// Catches it up, waiting a while for memory if need be.
absl::Status FillStandby(Follower& follower, const Workers& workers);

// Links it, from a saved graph or else from the live index's, and saves its
// graphs. Someone else must keep it up with the writes meanwhile.
absl::Status LinkStandby(Runtime& runtime, const LiveIndex& live,
                         Follower& follower, const Workers& workers);

}  // namespace nearbound
