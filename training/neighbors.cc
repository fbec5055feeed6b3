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
    const Matrix& points, size_t query_count, size_t k,
    const Workers& workers) {
  // Not a power of two, whose rows would compete for the same cache sets.
  constexpr size_t kTile = 320;
  constexpr size_t kQueries = 96;
  // |x − y|² / 2 ranks as |y|² / 2 − x · y.
  std::vector<Matrix> tiles;
  for (size_t first = 0; first < points.rows; first += kTile) {
    tiles.push_back(Transposed(
        points.view().Rows(first, std::min(points.rows, first + kTile))));
    Scale(tiles.back().values, -1);
  }
  std::vector<float> half_squares(points.rows);
  for (size_t i = 0; i < points.rows; ++i) {
    half_squares[i] = Dot(points[i], points[i]) / 2;
  }

  std::vector<std::vector<uint32_t>> nearest(query_count);
  RETURN_IF_ERROR(workers.ParallelFor(
      query_count, kQueries, [&](size_t begin, size_t end, int) {
        std::vector<Least> least(end - begin, Least(k));
        Matrix scores;
        size_t first = 0;
        for (const Matrix& tile : tiles) {
          scores.Reset(end - begin, tile.columns);
          for (size_t i = 0; i < scores.rows; ++i) {
            std::copy_n(&half_squares[first], tile.columns, scores[i].data());
          }
          AddProduct(points.view().Rows(begin, end), tile, scores);
          for (size_t i = 0; i < scores.rows; ++i) {
            const size_t self = begin + i - first;
            if (self < tile.columns) scores[i][self] = kInfinity;
            least[i].Offer(scores[i], first);
          }
          first += tile.columns;
        }
        for (size_t i = begin; i < end; ++i) {
          nearest[i] = least[i - begin].Indices();
        }
      }));
  return nearest;
}

}  // namespace nearbound::learner
