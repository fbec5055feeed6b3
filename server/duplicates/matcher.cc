#include "server/duplicates/matcher.h"

#include <algorithm>
#include <numeric>

#include "base/status.h"

namespace nearbound::duplicates {
namespace {

// An item is searched for at the next depth only if its last result matched.
// The last depth keeps a crowd of copies from costing the square of its size.
constexpr std::array<size_t, 2> kFurtherDepths = {50, 250};
constexpr size_t kBatch = 256;

}  // namespace

absl::Status Matcher::Survey(absl::FunctionRef<void(double)> report) {
  const size_t count = candidates_.size();
  // A model's own probabilities were fitted so. Otherwise an item of the same
  // side is no rival.
  const bool by_whole_collection = !snapshot_.model().calibration().empty();
  RETURN_IF_ERROR(
      Reserve(memory_, count * (sizeof(Neighborhood) + sizeof(nearest_[0])) +
                           std::min(kBatch, count) * kFurtherDepths.back() *
                               (sizeof(Neighbor) + sizeof(Result))));
  neighborhoods_.resize(count);
  nearest_.resize(count);
  for (size_t begin = 0; begin < count; begin += kBatch) {
    std::vector<uint32_t> items(std::min(kBatch, count - begin));
    std::iota(items.begin(), items.end(), begin);
    const auto keep = [&](size_t i, std::span<const Result> results) {
      std::array<float, Neighborhood::kSize> distances = {};
      size_t rivals = 0;
      for (const auto [other, distance] : results) {
        if (by_whole_collection || (other != Result::kNoCandidate &&
                                    candidates_.MayPair(items[i], other)))
          distances[rivals++] = distance;
      }
      std::ranges::copy(results, nearest_[items[i]].begin());
      neighborhoods_[items[i]] = Neighborhood(
          std::span(distances).first(rivals), snapshot_.model().distance());
    };
    RETURN_IF_ERROR(Search(items, Neighborhood::kSize, keep));
    report(static_cast<double>(begin) / static_cast<double>(count));
  }
  return absl::OkStatus();
}

SurroundedPair Matcher::PairOf(uint32_t a, uint32_t b) const {
  return {snapshot_.model().distance()(snapshot_.Find(candidates_.id(a)),
                                       snapshot_.Find(candidates_.id(b))),
          &neighborhoods_[a], &neighborhoods_[b]};
}

absl::StatusOr<std::vector<Match>> Matcher::FindMatches(
    const Criterion& criterion) {
  std::vector<Match> matches;
  std::vector<uint32_t> unfinished;
  RETURN_IF_ERROR(Reserve(memory_, 3 * nearest_.size() * sizeof(uint32_t)));
  size_t seen = std::min(Neighborhood::kSize, other_items());
  for (uint32_t item = 0; item < nearest_.size(); ++item) {
    ASSIGN_OR_RETURN(const bool more,
                     Collect(item, std::span(nearest_[item]).first(seen),
                             criterion, matches));
    if (more) unfinished.push_back(item);
  }
  for (const size_t depth : kFurtherDepths) {
    if (seen == other_items()) break;
    const std::vector<uint32_t> all = std::exchange(unfinished, {});
    for (size_t begin = 0; begin < all.size(); begin += kBatch) {
      const auto items =
          std::span(all).subspan(begin, std::min(kBatch, all.size() - begin));
      std::vector<std::vector<Result>> found(items.size());
      RETURN_IF_ERROR(
          Search(items, depth, [&](size_t i, std::span<const Result> results) {
            found[i].assign(results.begin(), results.end());
          }));
      for (size_t i = 0; i < items.size(); ++i) {
        ASSIGN_OR_RETURN(const bool more,
                         Collect(items[i], found[i], criterion, matches));
        if (more) unfinished.push_back(items[i]);
      }
    }
    seen = std::min(depth, other_items());
  }
  crowded_ = seen == other_items() ? 0 : unfinished.size();
  return matches;
}

absl::Status Matcher::Search(
    std::span<const uint32_t> items, size_t depth,
    absl::FunctionRef<void(size_t, std::span<const Result>)> visit) const {
  constexpr size_t kGrain = 16;
  std::vector<Query> queries;
  queries.reserve(items.size());
  for (const uint32_t item : items) {
    const std::string& id = candidates_.id(item);
    queries.push_back({snapshot_.Find(id), id});
  }
  ASSIGN_OR_RETURN(const auto found,
                   snapshot_.Search(queries, {.k = depth}, workers_));
  return workers_.ParallelFor(
      items.size(), kGrain, [&](size_t begin, size_t end, int) {
        std::vector<Result> results;
        for (size_t i = begin; i < end; ++i) {
          results.clear();
          for (const Neighbor& neighbor : found[i]) {
            results.push_back(
                {candidates_.Find(neighbor.id).value_or(Result::kNoCandidate),
                 neighbor.distance});
          }
          visit(i, results);
        }
      });
}

absl::StatusOr<bool> Matcher::Collect(uint32_t item,
                                      std::span<const Result> results,
                                      const Criterion& criterion,
                                      std::vector<Match>& matches) {
  RETURN_IF_ERROR(workers_.Check());
  if (const size_t held = matches.capacity();
      held < matches.size() + results.size()) {
    const size_t wanted = 2 * (matches.size() + results.size());
    RETURN_IF_ERROR(Reserve(memory_, wanted * sizeof(Match)));
    matches.reserve(wanted);
    memory_.Resize(memory_.bytes() - held * sizeof(Match));
  }
  bool matched = false;
  for (const auto [other, distance] : results) {
    // One that is no candidate still tells whether to search deeper.
    const bool candidate = other != Result::kNoCandidate;
    const float similarity =
        criterion.similarity({distance, &neighborhoods_[item],
                              &neighborhoods_[candidate ? other : item]});
    matched = similarity >= criterion.threshold;
    if (matched && candidate && candidates_.MayPair(item, other))
      matches.push_back({item, other, similarity});
  }
  return matched;
}

}  // namespace nearbound::duplicates
