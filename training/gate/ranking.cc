#include "training/gate/ranking.h"

#include <algorithm>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "training/fit/all_pairs.h"
#include "training/neighbors.h"
#include "training/vector_math.h"

namespace nearbound::learner {
namespace {

Matrix Directions(Matrix rows) {
  NormalizeRows(rows, 1);
  return rows;
}

// As AllPairs pools differences.
Distance PooledByMean(Distance distance) {
  distance.pooling = Pooling::kMean;
  return distance;
}

}  // namespace

Ranker RankerOf(const Model& model, const Examples& examples) {
  return {[&model, &examples](std::span<const uint32_t> rows) {
            return Embed(model, Gather(VectorsOf(examples), rows));
          },
          model.distance(), &examples, model.keyword_weight()};
}

Ranker Precomputed(Ranker ranker, size_t row_count) {
  std::vector<uint32_t> all(row_count);
  std::iota(all.begin(), all.end(), 0);
  ranker.embed = [rows = std::make_shared<Matrix>(ranker.embed(all))](
                     std::span<const uint32_t> some) {
    return Gather(*rows, some);
  };
  return ranker;
}

Ranker AsMetric(Ranker ranker) {
  if (!ranker.distance.is_dot()) return ranker;
  return {[embed = std::move(ranker.embed)](std::span<const uint32_t> rows) {
            return Directions(embed(rows));
          },
          PooledByMean(ranker.distance)};
}

std::vector<float> ExactDistances(const Model& model, const Examples& examples,
                                  std::span<const RowPair> pairs) {
  // Embedding is fastest in blocks, and pairs share many of their rows.
  constexpr size_t kBlock = 500;
  absl::flat_hash_map<uint32_t, size_t> places;
  std::vector<uint32_t> rows;
  std::vector<float> distances;
  while (!pairs.empty()) {
    const auto block = pairs.first(std::min(kBlock, pairs.size()));
    pairs = pairs.subspan(block.size());
    places.clear();
    rows.clear();
    for (const auto& [a, b] : block) {
      for (const uint32_t row : {a, b}) {
        if (places.emplace(row, rows.size()).second) rows.push_back(row);
      }
    }
    const Matrix embedded = RankerOf(model, examples).embed(rows);
    for (const auto& [a, b] : block) {
      distances.push_back(
          model.distance()(Row(embedded, places[a]), Row(embedded, places[b])));
    }
  }
  return distances;
}

std::vector<float> KeywordMatches(const Examples& examples,
                                  std::span<const RowPair> pairs) {
  absl::flat_hash_map<uint32_t, std::vector<size_t>> by_query;
  for (size_t p = 0; p < pairs.size(); ++p) {
    if (examples.HasKeywords(pairs[p].first))
      by_query[pairs[p].first].push_back(p);
  }
  std::vector<float> matches(pairs.size());
  std::vector<float> by_row(examples.size());
  for (const auto& [query, own] : by_query) {
    examples.keywords[query](by_row);
    for (const size_t p : own) matches[p] = by_row[pairs[p].second];
  }
  return matches;
}

absl::StatusOr<Ranking> Ranking::Make(const Ranker& ranker,
                                      std::span<const uint32_t> anchors,
                                      std::span<const uint32_t> corpus,
                                      Keep keep, const Workers& workers) {
  constexpr size_t kTile = 240;
  absl::flat_hash_map<uint32_t, size_t> anchor_of_row;
  for (size_t i = 0; i < anchors.size(); ++i) anchor_of_row[anchors[i]] = i;
  const Matrix embedded = ranker.embed(anchors);
  std::vector<AllPairs> kernels(workers.count(), AllPairs(ranker.distance));

  Ranking ranking;
  ranking.distance_ = ranker.distance;
  ranking.metric_ = PooledByMean(ranker.distance);
  if (ranking.is_dot()) {
    ranking.directions_ = Directions(embedded);
    ranking.lengths_ = embedded.rowwise().norm().cwiseMax(1 / kMaxMagnitude);
  }
  Matrix& distances = ranking.distances_;
  distances.resize(anchors.size(), corpus.size());
  if (keep == Keep::kEmbeddings) {
    ranking.corpus_.resize(corpus.size(), embedded.cols());
  }
  RETURN_IF_ERROR(workers.ParallelFor(
      corpus.size(), kTile, [&](size_t begin, size_t end, int worker) {
        const Matrix tile = ranker.embed(corpus.subspan(begin, end - begin));
        distances.middleCols(begin, tile.rows()) =
            kernels[worker].Forward(embedded, tile);
        if (keep == Keep::kEmbeddings) {
          ranking.corpus_.middleRows(begin, tile.rows()) =
              ranking.is_dot() ? Directions(tile) : tile;
        }
        for (size_t j = begin; j < end; ++j) {
          const auto self = anchor_of_row.find(corpus[j]);
          if (self == anchor_of_row.end()) continue;
          ranking.Remove(self->second, j);
        }
      }));
  if (ranker.keyword_weight == 0) return ranking;
  RETURN_IF_ERROR(workers.ParallelFor(
      anchors.size(), 16, [&](size_t begin, size_t end, int) {
        std::vector<float> matches;
        for (size_t a = begin; a < end; ++a) {
          if (!ranker.examples->HasKeywords(anchors[a])) continue;
          matches.resize(ranker.examples->size());
          ranker.examples->keywords[anchors[a]](matches);
          for (size_t j = 0; j < corpus.size(); ++j)
            distances(a, j) = MixedDistance(distances(a, j), matches[corpus[j]],
                                            ranker.keyword_weight);
        }
      }));
  return ranking;
}

std::vector<uint32_t> Ranking::Top(size_t anchor, size_t k) const {
  Least least(k);
  least.Offer(Row(distances_, anchor), 0);
  return least.Indices();
}

Neighborhood Ranking::NeighborhoodOf(size_t anchor) const {
  std::vector<float> distances;
  for (const uint32_t result : Top(anchor, Neighborhood::kSize)) {
    distances.push_back(DistanceOf(anchor, result));
  }
  return Neighborhood(distances, distance_);
}

size_t Ranking::RankOf(size_t anchor, uint32_t result) const {
  return CountAtMost(Row(distances_, anchor), distances_(anchor, result));
}

}  // namespace nearbound::learner
