#include "server/duplicates/matcher.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/status.h"
#include "server/calls/neighborhoods.h"

namespace nearbound::duplicates {
namespace {

// Similarity falls from one result to the next, so an item is searched for at
// the next depth only if its last result matched. The last depth keeps a crowd
// of copies from costing the square of its size.
constexpr std::array<size_t, 3> kDepths = {Neighborhood::kSize, 50, 250};
constexpr size_t kBatch = 256;

}  // namespace

absl::StatusOr<std::vector<Match>> Matcher::FindMatches(
    MemoryBudget::Reservation& memory, const Workers& workers,
    absl::FunctionRef<void(double)> report) {
  const size_t count = candidates_.size();
  const size_t most_per_batch =
      std::min(kBatch, count) *
      std::min(kDepths.back(), snapshot_.stats().items);
  RETURN_IF_ERROR(Reserve(memory, most_per_batch * sizeof(Neighbor)));
  if (!criterion_.max_distance) {
    RETURN_IF_ERROR(Reserve(memory, count * sizeof(Neighborhood)));
    neighborhoods_.resize(count);
  }

  std::vector<Match> matches;
  for (size_t begin = 0; begin < count; begin += kBatch) {
    if (const size_t held = matches.capacity();
        held < matches.size() + most_per_batch) {
      const size_t wanted = 2 * (matches.size() + most_per_batch);
      RETURN_IF_ERROR(Reserve(memory, wanted * sizeof(Match)));
      matches.reserve(wanted);
      memory.Resize(memory.bytes() - held * sizeof(Match));
    }
    std::vector<uint32_t> items(std::min(kBatch, count - begin));
    std::iota(items.begin(), items.end(), begin);
    RETURN_IF_ERROR(SearchBatch(std::move(items), workers, matches));
    report(static_cast<double>(begin) / static_cast<double>(count));
  }
  // Each was scored from one end, before the other's neighborhood was known.
  for (Match& match : matches) match.similarity = Similarity(match.a, match.b);
  return matches;
}

float Matcher::Similarity(uint32_t a, uint32_t b) const {
  const float distance = snapshot_.model().distance()(
      snapshot_.Find(candidates_.id(a)), snapshot_.Find(candidates_.id(b)));
  return std::max(SimilarityFrom(a, distance), SimilarityFrom(b, distance));
}

float Matcher::SimilarityFrom(uint32_t item, float distance) const {
  return criterion_.max_distance ? -distance
                                 : snapshot_.model().calibration().Probability(
                                       distance, neighborhoods_[item]);
}

absl::Status Matcher::SearchBatch(std::vector<uint32_t> items,
                                  const Workers& workers,
                                  std::vector<Match>& matches) {
  for (const size_t depth : kDepths) {
    std::vector<Query> queries;
    queries.reserve(items.size());
    for (const uint32_t item : items) {
      const std::string& id = candidates_.id(item);
      queries.push_back({snapshot_.Find(id), id});
    }
    ASSIGN_OR_RETURN(
        const SurroundedResults found,
        SearchWithNeighborhoods(snapshot_, queries, {.k = depth}, workers));
    std::vector<uint32_t> unfinished;
    for (size_t i = 0; i < items.size(); ++i) {
      if (!neighborhoods_.empty())
        neighborhoods_[items[i]] = found.neighborhoods[i];
      const size_t before = matches.size();
      if (AddMatches(items[i], found.neighbors[i], matches) &&
          depth + 1 < snapshot_.stats().items) {
        unfinished.push_back(items[i]);
        if (depth < kDepths.back()) matches.resize(before);
      }
    }
    items = std::move(unfinished);
  }
  crowded_ += items.size();
  return absl::OkStatus();
}

bool Matcher::AddMatches(uint32_t item, std::span<const Neighbor> nearest,
                         std::vector<Match>& matches) const {
  for (const Neighbor& neighbor : nearest) {
    const float similarity = SimilarityFrom(item, neighbor.distance);
    if (similarity < threshold()) return false;
    if (const std::optional<uint32_t> other = candidates_.Find(neighbor.id);
        other && candidates_.MayPair(item, *other)) {
      matches.push_back({item, *other, similarity});
    }
  }
  return true;
}

}  // namespace nearbound::duplicates
