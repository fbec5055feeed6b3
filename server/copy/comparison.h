#pragma once

#include <optional>
#include <string>

#include "server/copy/destination.h"

namespace nearbound::copy {

// Scores the destination's live model against the source's, on the queries that
// both hold out. Nothing if there are none.
absl::StatusOr<std::optional<v1::ScoreModelsResponse>> CompareWithSource(
    const Destination& to, const std::string& label_field);

}  // namespace nearbound::copy
