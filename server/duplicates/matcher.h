#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/memory_budget.h"
#include "index/snapshot.h"
#include "metric/calibration.h"
#include "server/duplicates/candidates.h"
#include "server/duplicates/clustering.h"

namespace nearbound::duplicates {

// What makes two items a match: a distance, if there is one.
struct Criterion {
  std::optional<float> max_distance;
  float min_probability = 0;
};

// Finds the pairs of candidates that match, with one search for most items.
// What it is given must outlive it. For one thread at a time.
class Matcher {
 public:
  // Going by probability requires a model that has a calibration.
  Matcher(const Snapshot& snapshot, const Candidates& candidates,
          const Criterion& criterion)
      : snapshot_(snapshot), candidates_(candidates), criterion_(criterion) {}

  // Call it once. Most pairs come twice, once from each end. `memory` grows by
  // what they and this object take. `report` gets the share that is done.
  absl::StatusOr<std::vector<Match>> FindMatches(
      MemoryBudget::Reservation& memory, const Workers& workers,
      absl::FunctionRef<void(double)> report);

  // The rest is for after FindMatches. A similarity is minus the distance, or
  // the greater of the probabilities that searches for the two items give.
  float Similarity(uint32_t a, uint32_t b) const;
  float threshold() const {
    return criterion_.max_distance ? -*criterion_.max_distance
                                   : criterion_.min_probability;
  }

  // The items whose deepest search still found nothing but matches.
  size_t crowded() const { return crowded_; }

 private:
  float SimilarityFrom(uint32_t item, float distance) const;
  absl::Status SearchBatch(std::vector<uint32_t> items, const Workers& workers,
                           std::vector<Match>& matches);
  // Returns whether every one of `nearest` is similar enough.
  bool AddMatches(uint32_t item, std::span<const Neighbor> nearest,
                  std::vector<Match>& matches) const;

  const Snapshot& snapshot_;
  const Candidates& candidates_;
  const Criterion criterion_;
  std::vector<Neighborhood> neighborhoods_;  // By item, for probabilities.
  size_t crowded_ = 0;
};

}  // namespace nearbound::duplicates
