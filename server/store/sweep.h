#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "base/workers.h"
#include "server/store/graph_cache.h"
#include "server/store/store.h"

namespace nearbound::store {

// Deletes what nobody needs: request ids, versions, tombstones and updates
// older than `retention_millis`, the rows of dropped collections, and unused
// graphs. With SQLite it then gives their space back and erases them from the
// log. It works in short transactions, and any number of servers may run it at
// once.
absl::Status Sweep(Store& store, GraphCache& graphs, int64_t retention_millis,
                   const Workers& workers);

}  // namespace nearbound::store
