#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/memory_budget.h"
#include "index/snapshot.h"
#include "server/duplicates/candidates.h"
#include "server/duplicates/clustering.h"
#include "training/matching/pair_regression.h"

namespace nearbound::duplicates {

// Two items match if their similarity reaches the threshold. It must not rise
// with the distance.
struct Criterion {
  std::function<float(const SurroundedPair&)> similarity;
  float threshold = 0;
};

// Finds the pairs of candidates that match, with one search for most items.
// What it is given must outlive it, and `memory` grows by what it takes.
class Matcher {
 public:
  Matcher(const Snapshot& snapshot, const Candidates& candidates,
          MemoryBudget::Reservation& memory, const Workers& workers)
      : snapshot_(snapshot),
        candidates_(candidates),
        memory_(memory),
        workers_(workers) {}

  // Finds each candidate's nearest items, which the rest needs. `report` gets
  // the share that is done.
  absl::Status Survey(absl::FunctionRef<void(double)> report);

  SurroundedPair PairOf(uint32_t a, uint32_t b) const;

  // Most pairs come twice, once from each end.
  absl::StatusOr<std::vector<Match>> FindMatches(const Criterion& criterion);

  // The items for which FindMatches found nothing but matches, however deep.
  size_t crowded() const { return crowded_; }

 private:
  struct Result {
    static constexpr uint32_t kNoCandidate = UINT32_MAX;
    uint32_t item;
    float distance;
  };

  // Calls `visit` with each of `items` and its results, on several threads.
  absl::Status Search(
      std::span<const uint32_t> items, size_t depth,
      absl::FunctionRef<void(size_t, std::span<const Result>)> visit) const;

  // Adds the matches among `results`, and says whether more may follow them.
  absl::StatusOr<bool> Collect(uint32_t item, std::span<const Result> results,
                               const Criterion& criterion,
                               std::vector<Match>& matches);

  size_t other_items() const { return snapshot_.stats().items - 1; }

  const Snapshot& snapshot_;
  const Candidates& candidates_;
  MemoryBudget::Reservation& memory_;
  const Workers workers_;
  // By item.
  std::vector<Neighborhood> neighborhoods_;
  std::vector<std::array<Result, Neighborhood::kSize>> nearest_;
  size_t crowded_ = 0;
};

}  // namespace nearbound::duplicates
