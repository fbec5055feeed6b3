// A query's results under the models that are compared, pooled as in TREC.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "metric/calibration.h"
#include "training/gate/estimate.h"
#include "training/supervision.h"

namespace nearbound::learner {

// The models compared, as indices.
enum Contender : size_t { kRaw, kLive, kCandidate, kContenders };

template <typename T>
using PerContender = std::array<T, kContenders>;

inline constexpr size_t kTop = 10;  // The depth at which quality is measured.
inline constexpr size_t kPoolDepth = 100;

// Every contender's first kPoolDepth results, and whatever was judged.
struct Pool {
  struct Result {
    PerContender<float> distances;
    PerContender<float> ranks;  // In the whole collection, from 1.
    std::optional<bool> similar;
    std::optional<Belief> clicks;  // If it was shown, and not judged.
    // How many of the collection's items it stands for.
    float copies = 1;

    // The query's other judged results, each weighted by how near the candidate
    // puts it to this one: the similar ones, and all.
    float similar_votes = 0;
    float votes = 0;
    // Whether other queries' judgements chain it to a judged match of this
    // query; and whether they chain it to a mismatch, or part it from a match.
    bool chained = false;
    bool parted = false;

    bool observed() const { return similar || clicks; }
    // As Belief has them. The chance is 0 unless it was observed.
    double chance() const {
      return clicks ? clicks->chance : similar.value_or(false);
    }
    double evidence() const {
      constexpr double kCertain = std::numeric_limits<double>::infinity();
      if (similar) return *similar ? kCertain : -kCertain;
      return clicks ? clicks->evidence : 0;
    }
  };

  // A result's distance in the query's own unit, which compares across queries.
  float Relative(const Result& result, size_t contender) const {
    return result.distances[contender] / units[contender];
  }

  std::vector<Result> results;
  PerContender<float> units = {1, 1, 1};  // As Ranking::UnitOf.
  // Positions in `results`, nearest first. A result appears once for each item
  // that it stands for.
  PerContender<std::vector<uint32_t>> top;
  size_t unpooled_matches = 0;
  Neighborhood neighborhood;  // The query's, under the candidate.
};

// For each pool and each of its results, the chance that it is a match.
using Chances = std::vector<std::vector<double>>;

// Each result's chance(), which predicts nothing.
Chances JudgedChances(const std::vector<Pool>& pools);

// One query's part of the scores. A query counts as far as it is likely to have
// a match at all, which is its `weight`; the scores are multiplied by that.
struct QueryScore {
  double weight = 0;
  double ndcg = 0;
  double first_hit = 0;
};

QueryScore ScoreQuery(const Pool& pool, const std::vector<double>& chances,
                      size_t contender);

// The means over the queries that `use` accepts; 0 if none has a match.
QueryScore MeanScore(const std::vector<Pool>& pools, const Chances& chances,
                     size_t contender, const AnchorFilter& use);

}  // namespace nearbound::learner
