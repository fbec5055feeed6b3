// Search results as the estimators of precision see them.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "training/links.h"

namespace nearbound::learner {

// The models compared, as indices.
enum Contender : size_t { kRaw, kLive, kCandidate, kContenders };

template <typename T>
using PerContender = std::array<T, kContenders>;

// The depth at which precision is measured.
inline constexpr size_t kTop = 10;

// Positive within the top results, and negative beyond them.
inline double Closeness(size_t rank) {
  return std::log(kTop / static_cast<double>(rank));
}

// One anchor's judged results, of which there is at least one, and every
// contender's top results.
struct RankedResults {
  struct Result {
    PerContender<size_t> ranks;
    float distance = 0;  // The candidate's.
    std::optional<bool> similar;
    Link link;  // To the anchor.
  };

  std::vector<Result> results;
  PerContender<std::vector<size_t>> top;  // Positions in `results`.
};

}  // namespace nearbound::learner
