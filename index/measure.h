#pragma once

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "index/segment.h"
#include "metric/distance.h"

namespace nearbound {

// Compares walks of rising effort with exact search, until they miss next to
// nothing or a scan would be as quick.
//
// The queries are stored rows with their own node masked: a walk that could
// step on it would be handed the query's neighbours. A dot product's
// queries are often unlike its rows, so it is also tried with differences of
// rows, and the worse result counts.
absl::StatusOr<Tuning> MeasureWalks(const SegmentContents& segment,
                                    const Distance& distance,
                                    const Workers& workers);

}  // namespace nearbound
