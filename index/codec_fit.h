#pragma once

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "index/codec.h"
#include "index/table.h"

namespace nearbound {

// Chooses the codes that best reproduce the distances between the live rows of
// `table` and their near neighbours: bytes if they can rank those, else wide
// codes. The table must have live rows.
absl::StatusOr<Codec> FitCodec(const Table& table, const Distance& distance,
                               const Workers& workers);

}  // namespace nearbound
