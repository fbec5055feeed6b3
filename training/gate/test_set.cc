#include "training/gate/test_set.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "training/gate/pool.h"
#include "training/gate/queries_only.h"

namespace nearbound::learner {
namespace {

// A pair that a model ranks within this depth may well have been its result.
constexpr float kResultDepth = 50;
constexpr size_t kMaxJudgedPerAnchor = 100;

// By anchor, and then by the other row. No `result` is set yet.
using Answers = std::map<uint32_t, std::map<uint32_t, TestSet::Judged>>;

void Add(uint32_t anchor, uint32_t other, const TestSet::Judged& judged,
         Answers& answers) {
  auto& others = answers[anchor];
  if (others.size() < kMaxJudgedPerAnchor) others.emplace(other, judged);
}

// For each anchor, the other rows and whether they are similar. A triplet
// counts as two pairs.
Answers AnswersByAnchor(const Supervision& withheld, const Supervision& known) {
  Answers answers;
  const auto add = [&](uint32_t anchor, uint32_t other, bool similar) {
    Add(anchor, other, {.similar = similar}, answers);
  };
  for (const JudgedPair& pair : withheld.pairs) {
    if (!pair.inferred()) add(pair.anchor, pair.other, pair.similar);
  }
  for (const JudgedTriplet& triplet : withheld.triplets) {
    add(triplet.anchor, triplet.nearer, true);
    add(triplet.anchor, triplet.farther, false);
  }
  // Two items have one judgement, so where each is a result of the other, it
  // may be filed under the other. Training never sees such a pair either.
  for (const JudgedPair& pair : known.pairs) {
    if (!pair.inferred() && answers.contains(pair.other))
      add(pair.other, pair.anchor, pair.similar);
  }
  return answers;
}

// Adds the shown pairs if they have as many anchors, and returns whether it
// did. Matches that come with next to no mismatches were not judged as results,
// and would mislead the predictions, so those make way.
bool AddClicks(const Supervision& withheld, Answers& answers) {
  if (withheld.shown.empty() ||
      Anchors({.shown = withheld.shown}).size() < answers.size())
    return false;
  size_t judged = 0;
  size_t mismatches = 0;
  for (const auto& [anchor, others] : answers) {
    judged += others.size();
    for (const auto& [other, answer] : others) mismatches += !answer.similar;
  }
  if (50 * mismatches < judged) answers.clear();
  for (const auto& [anchor, other, belief, provenance] : withheld.shown) {
    Add(anchor, other, {.similar = belief.chance > 0.5F, .clicks = belief},
        answers);
  }
  return true;
}

TestSet ByLabels(const Examples& examples, const Supervision& withheld,
                 const TestSet::Limits& limits) {
  TestSet set{.labels = examples.labels};
  for (const LabelledRow& item : withheld.labelled) {
    set.anchors.push_back(item.row);
  }
  for (uint32_t row = 0; row < set.labels.size(); ++row) {
    if (set.labels[row] != Examples::kNoLabel) set.corpus.push_back(row);
  }
  SortByKey(examples, set.anchors);
  SortByKey(examples, set.corpus);
  set.anchors.resize(std::min(set.anchors.size(), limits.anchors));
  // Validation's anchors have the least keys, and training saw the others.
  set.corpus.erase(
      set.corpus.begin(),
      set.corpus.end() - std::min(set.corpus.size(), limits.corpus));

  const absl::flat_hash_set<uint32_t> listed(set.corpus.begin(),
                                             set.corpus.end());
  absl::flat_hash_map<int32_t, size_t> sizes;
  for (const uint32_t row : set.corpus) ++sizes[set.labels[row]];
  for (const uint32_t anchor : set.anchors) {
    set.match_counts.push_back(sizes[set.labels[anchor]] -
                               listed.count(anchor));
  }
  return set;
}

TestSet ByJudgements(const Examples& examples, const Answers& answers,
                     const TestSet::Limits& limits) {
  TestSet set;
  for (const auto& [anchor, others] : answers) set.anchors.push_back(anchor);
  SortByKey(examples, set.anchors);
  set.anchors.resize(std::min(set.anchors.size(), limits.anchors));

  absl::flat_hash_map<uint32_t, uint32_t> positions;
  const auto include = [&](uint32_t row) {
    if (positions.emplace(row, 0).second) set.corpus.push_back(row);
  };
  for (const uint32_t anchor : set.anchors) {
    for (const auto& [other, answer] : answers.at(anchor)) include(other);
  }
  std::vector<uint32_t> items(examples.item_count);
  std::iota(items.begin(), items.end(), 0);
  SortByKey(examples, items);
  for (; !items.empty() && set.corpus.size() < limits.corpus;
       items.pop_back()) {
    include(items.back());
  }
  SortByKey(examples, set.corpus);
  set.copies = std::max(1.0F, static_cast<float>(examples.collection_size) /
                                  static_cast<float>(set.corpus.size()));
  for (uint32_t i = 0; i < set.corpus.size(); ++i) positions[set.corpus[i]] = i;

  for (const uint32_t anchor : set.anchors) {
    std::vector<TestSet::Judged>& judged = set.judged.emplace_back();
    size_t& matches = set.match_counts.emplace_back();
    for (const auto& [other, answer] : answers.at(anchor)) {
      judged.push_back({positions.at(other), answer.similar, answer.clicks});
      matches += answer.similar && !answer.clicks;
    }
  }
  return set;
}

bool AreFew(size_t matches, size_t results) { return 6 * matches < results; }

}  // namespace

TestSet TestSet::Of(const Examples& examples, const Model& raw,
                    const Supervision& withheld, const Supervision& known,
                    const Limits& limits) {
  Answers answers = AnswersByAnchor(withheld, known);
  const bool by_clicks = AddClicks(withheld, answers);
  const size_t labelled = withheld.labelled.size();
  if (labelled > 0 && labelled >= std::min(answers.size(), limits.anchors)) {
    return ByLabels(examples, withheld, limits);
  }
  TestSet set = ByJudgements(examples, answers, limits);
  set.by_clicks = by_clicks;
  const std::vector<bool> queries_only = FindQueriesOnly(examples, raw, known);
  for (uint32_t i = 0; i < set.corpus.size(); ++i) {
    if (queries_only[set.corpus[i]]) set.queries_only.push_back(i);
  }
  return set;
}

const TestSet::Judged* TestSet::Find(size_t anchor, uint32_t result) const {
  if (labelled()) return nullptr;
  const auto found = std::ranges::find(judged[anchor], result, &Judged::result);
  return found == judged[anchor].end() ? nullptr : &*found;
}

std::optional<bool> TestSet::Answer(size_t anchor, uint32_t result) const {
  if (labelled()) return labels[corpus[result]] == labels[anchors[anchor]];
  const Judged* found = Find(anchor, result);
  if (found == nullptr || found->clicks) return std::nullopt;
  return found->similar;
}

void TestSet::FilterResults(size_t anchor, size_t place,
                            Ranking& ranking) const {
  for (const uint32_t result : queries_only) {
    if (Find(anchor, result) == nullptr) ranking.Remove(place, result);
  }
}

float TestSet::RankInCollection(const Ranking& ranking, size_t place,
                                size_t anchor, uint32_t result) const {
  const auto rank = static_cast<float>(ranking.RankOf(place, result));
  if (copies == 1) return rank;
  const float distance = ranking.DistanceOf(place, result);
  const auto known = static_cast<float>(
      std::ranges::count_if(judged[anchor], [&](const Judged& other) {
        return ranking.DistanceOf(place, other.result) <= distance;
      }));
  return known + (rank - known) * copies;
}

Judging InterpretJudgements(std::span<const Ranking* const> baselines,
                            const TestSet& set) {
  if (set.labelled()) return {.of_results = true};
  std::vector<float> matches;
  std::vector<float> mismatches;
  for (size_t a = 0; a < set.anchors.size(); ++a) {
    for (const auto& [result, similar, clicks] : set.judged[a]) {
      float rank = std::numeric_limits<float>::max();
      for (const Ranking* ranking : baselines) {
        rank = std::min(rank, set.RankInCollection(*ranking, a, a, result));
      }
      (similar ? matches : mismatches).push_back(rank);
    }
  }
  const size_t judged = matches.size() + mismatches.size();
  if (set.by_clicks) {
    return {.of_results = true,
            .matches_from_search = true,
            .few_matches = AreFew(matches.size(), judged)};
  }
  if (matches.empty()) return {};

  Judging judging{.matches_far = Quantile(matches, 0.2) > kTop};
  if (mismatches.empty()) return judging;
  judging.of_results = Quantile(mismatches, 0.5) <= kResultDepth;
  judging.few_matches = AreFew(matches.size(), judged);
  // Matches come from elsewhere if they reach well beyond the mismatches. So do
  // rare ones among a few pairs a query, which a user who looked for them in a
  // search's results would have passed many more to find.
  judging.matches_from_search =
      judging.of_results &&
      Quantile(matches, 0.9) <= 2 * Quantile(mismatches, 0.9) &&
      (!judging.few_matches || judged >= set.anchors.size() * (kTop - 2));
  return judging;
}

}  // namespace nearbound::learner
