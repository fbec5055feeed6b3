#include "training/links.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "training/groups.h"

namespace nearbound::learner {
namespace {

// Triangles of judged pairs, by their number of similar sides.
using Triangles = std::array<double, 4>;

Triangles CountTriangles(size_t row_count,
                         const std::vector<JudgedPair>& pairs) {
  std::vector<size_t> degrees(row_count);
  for (const JudgedPair& pair : pairs) {
    ++degrees[pair.anchor];
    ++degrees[pair.other];
  }
  // Each side is listed at its less busy end, so that a hub costs little.
  std::vector<std::vector<std::pair<uint32_t, bool>>> sides(row_count);
  for (const JudgedPair& pair : pairs) {
    uint32_t from = pair.anchor;
    uint32_t to = pair.other;
    if (std::pair(degrees[to], to) < std::pair(degrees[from], from)) {
      std::swap(from, to);
    }
    sides[from].emplace_back(to, pair.similar);
  }
  Triangles triangles{};
  constexpr int kUnjudged = -1;
  std::vector<int> closing(row_count, kUnjudged);
  for (const auto& own : sides) {
    for (const auto& [to, similar] : own) closing[to] = similar;
    for (const auto& [via, first] : own) {
      for (const auto& [to, second] : sides[via]) {
        if (closing[to] != kUnjudged) ++triangles[first + second + closing[to]];
      }
    }
    for (const auto& [to, similar] : own) closing[to] = kUnjudged;
  }
  return triangles;
}

// The least rate that, once undone, leaves no triangle with two similar sides.
double ErrorRate(const Triangles& seen) {
  for (int percent = 0; percent < 50; ++percent) {
    const double wrong = percent / 100.0;
    const double right = 1 - wrong;
    // Their number before the flips, times (1 − 2 · wrong)³.
    const double impossible =
        seen[0] * 3 * wrong * wrong * right -
        seen[1] * wrong * (2 * right * right + wrong * wrong) +
        seen[2] * right * (right * right + 2 * wrong * wrong) -
        seen[3] * 3 * wrong * right * right;
    if (impossible <= 0) return wrong;
  }
  return 0.5;
}

}  // namespace

Links::Links(size_t row_count, const Supervision& supervision)
    : groups_(FindGroups(row_count, supervision)),
      sizes_(row_count),
      error_rate_(ErrorRate(CountTriangles(row_count, supervision.pairs))) {
  for (const uint32_t group : groups_) ++sizes_[group];
  for (const JudgedPair& pair : supervision.pairs) {
    if (pair.similar) continue;
    apart_.insert(std::minmax(groups_[pair.anchor], groups_[pair.other]));
  }
}

Link Links::Between(uint32_t a, uint32_t b) const {
  // A chain is a few pairs long, and one wrong pair spoils it.
  const auto trust = static_cast<float>(std::pow(1 - 2 * error_rate_, 4));
  if (groups_[a] == groups_[b]) return {.chained = trust};
  const auto size =
      static_cast<float>(std::min(sizes_[groups_[a]], sizes_[groups_[b]]));
  return {.apart = Apart(a, b) ? trust : 0, .bulk = trust * std::log(size)};
}

}  // namespace nearbound::learner
