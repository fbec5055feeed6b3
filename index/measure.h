#pragma once

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "index/graph.h"
#include "index/table.h"
#include "metric/distance.h"

namespace nearbound {

// Compares walks of rising effort with exact search, until they miss next to
// nothing or a scan would be as quick. `graph` must cover all of `table`.
//
// The queries are stored rows with their own node masked: a walk that could
// step on it would be handed the query's neighbours.
absl::StatusOr<Tuning> MeasureWalks(const Table& table,
                                    const Distance& distance,
                                    const Graph& graph, const Workers& workers);

}  // namespace nearbound
