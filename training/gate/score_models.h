// Any models, side by side on the same held-out queries.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "training/baselines.h"
#include "training/examples.h"
#include "training/report.h"

namespace nearbound {

struct ModelScores {
  struct Entry {
    Interval score;
    std::optional<Interval> first_hit;
    Interval gain;  // Over the live model.
  };

  Measure measure = Measure::kNdcg;
  size_t query_count = 0;
  std::vector<Entry> entries;
};

// Gives model number `index`, so that only one need be in memory at a time.
using ModelLoader =
    std::function<absl::StatusOr<std::shared_ptr<const Model>>(size_t index)>;

// Scores `count` models as the gate would, on the queries that every training
// holds out. A model's entry does not depend on which others are scored. With
// `other_rows`, the models take the vectors and keywords of those.
//
// FailedPrecondition: no query with a match is held out.
absl::StatusOr<ModelScores> ScoreModels(const Examples& examples,
                                        const Baselines& baselines,
                                        size_t count, const ModelLoader& load,
                                        const Workers& workers,
                                        const Examples* other_rows = nullptr);

}  // namespace nearbound
