#include "training/neighbors.h"

#include <algorithm>
#include <limits>

#include "base/status.h"
#include "training/vector_math.h"

namespace nearbound::learner {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

}  // namespace

void Least::Offer(std::span<const float> values, size_t first) {
  // Most stretches hold nothing under the limit, which SIMD is quick to tell.
  constexpr size_t kStretch = 64;
  float limit = entries_.size() < k_ ? kInfinity : entries_.back().value;
  for (size_t begin = 0; begin < values.size(); begin += kStretch) {
    const size_t end = std::min(values.size(), begin + kStretch);
    if (CountAtMost(values.subspan(begin, end - begin), limit) == 0) continue;
    for (size_t j = begin; j < end; ++j) {
      if (!(values[j] < limit)) continue;
      entries_.insert(
          std::ranges::upper_bound(entries_, values[j], {}, &Entry::value),
          {values[j], static_cast<uint32_t>(first + j)});
      if (entries_.size() > k_) entries_.pop_back();
      if (entries_.size() == k_) limit = entries_.back().value;
    }
  }
}

std::vector<uint32_t> Least::Indices() const {
  std::vector<uint32_t> indices;
  indices.reserve(entries_.size());
  for (const Entry& entry : entries_) indices.push_back(entry.index);
  return indices;
}

absl::StatusOr<std::vector<std::vector<uint32_t>>> NearestRows(
    const MatrixView& queries, const Matrix& points, size_t k, Self self,
    const Workers& workers, bool dot) {
  // Not a power of two, whose rows would compete for the same cache sets.
  constexpr Eigen::Index kTile = 320;
  constexpr size_t kQueries = 96;
  // |x − y|² / 2 ranks as |y|² / 2 − x · y.
  std::vector<Matrix> tiles;
  for (Eigen::Index first = 0; first < points.rows(); first += kTile) {
    tiles.emplace_back(
        -points.middleRows(first, std::min(kTile, points.rows() - first))
             .transpose());
  }
  RowVector half_squares = RowVector::Zero(points.rows());
  if (!dot) half_squares = points.rowwise().squaredNorm().transpose() / 2;

  std::vector<std::vector<uint32_t>> nearest(queries.rows());
  RETURN_IF_ERROR(workers.ParallelFor(
      queries.rows(), kQueries, [&](size_t begin, size_t end, int) {
        std::vector<Least> least(end - begin, Least(k));
        Matrix scores;
        size_t first = 0;
        for (const Matrix& tile : tiles) {
          scores.resize(end - begin, tile.cols());
          scores.rowwise() = half_squares.segment(first, tile.cols());
          AddProduct(queries.middleRows(begin, end - begin), tile, scores);
          for (size_t i = 0; i < least.size(); ++i) {
            const size_t own = begin + i - first;
            if (self == Self::kSameRow && own < tile.cols()) {
              scores(i, own) = kInfinity;
            }
            least[i].Offer(Row(scores, i), first);
          }
          first += tile.cols();
        }
        for (size_t i = begin; i < end; ++i) {
          nearest[i] = least[i - begin].Indices();
        }
      }));
  return nearest;
}

}  // namespace nearbound::learner
