#include "server/trials/questions.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "server/store/judgements.h"
#include "server/trials/token.h"
#include "training/feedback/disagreement.h"

namespace nearbound {
namespace {

constexpr size_t kSampledItems = 20'000;
constexpr size_t kQueriesPerStep = 128;

std::vector<std::string_view> IdsOf(const std::vector<Neighbor>& neighbors) {
  std::vector<std::string_view> ids;
  ids.reserve(neighbors.size());
  for (const Neighbor& neighbor : neighbors) ids.push_back(neighbor.id);
  return ids;
}

float Measure(const Snapshot& snapshot, std::span<const float> query,
              std::string_view id) {
  return snapshot.model().distance()(query, snapshot.Find(id));
}

// Drops those of `ids` that are the query of a judgement, and returns the pairs
// in which the others have been judged.
absl::StatusOr<absl::flat_hash_set<std::pair<std::string, std::string>>>
DropAnchors(store::Store& store, int64_t uid,
            std::vector<std::string_view>& ids) {
  std::vector<store::End> points;
  points.reserve(ids.size());
  for (const std::string_view id : ids) points.push_back({std::string(id)});
  ASSIGN_OR_RETURN(const auto judgements,
                   store.Get(store::JudgementsNaming, uid, points));
  absl::flat_hash_set<std::pair<std::string, std::string>> judged;
  for (const store::JudgementRow& row : judgements) {
    std::erase(ids, row.all_ends[0].id);
    judged.emplace(row.all_ends[1].id, row.all_ends[0].id);
  }
  return judged;
}

absl::StatusOr<std::vector<std::vector<Neighbor>>> SearchByIds(
    const Snapshot& snapshot, std::span<const std::string_view> ids,
    const Workers& workers) {
  std::vector<Query> queries;
  for (const std::string_view id : ids)
    queries.push_back({snapshot.Find(id), id});
  return snapshot.Search(queries, {}, workers);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> InterleaveResults(
    const View& live, std::span<const Query> queries, const Snapshot& candidate,
    std::span<const Query> candidate_queries, const SearchOptions& options,
    const Workers& workers, std::span<std::vector<Neighbor>> found) {
  thread_local std::mt19937_64 random(uint64_t{std::random_device()()} << 32 |
                                      std::random_device()());
  ASSIGN_OR_RETURN(const auto proposed,
                   candidate.Search(candidate_queries, options, workers));
  std::vector<std::string> tokens;
  for (size_t i = 0; i < found.size(); ++i) {
    std::vector<std::string_view> theirs = IdsOf(proposed[i]);
    std::erase_if(theirs,
                  [&](auto id) { return live.snapshot->Find(id).empty(); });
    const std::vector<Drafted> drafted =
        Interleave(IdsOf(found[i]), theirs, found[i].size(), random);
    tokens.push_back(TrialToken::Write(live.head, random(), drafted));
    std::vector<Neighbor> mixed;
    mixed.reserve(drafted.size());
    for (const auto& [id, credit] : drafted) {
      const auto known = std::ranges::find(found[i], id, &Neighbor::id);
      if (known != found[i].end()) {
        mixed.push_back(*known);
        continue;
      }
      Neighbor& added = mixed.emplace_back(
          id, Measure(*live.snapshot, queries[i].embedded, id));
      added.match = std::ranges::find(proposed[i], id, &Neighbor::id)->match;
      added.score = -MixedDistance(added.distance, added.match,
                                   live.snapshot->model().keyword_weight());
    }
    found[i] = std::move(mixed);
  }
  return tokens;
}

absl::StatusOr<std::vector<Question>> AskAboutDisagreements(
    store::Store& store, const Pinned& pinned, size_t count, uint64_t seed,
    const Workers& workers) {
  const store::Head& head = pinned.view->head;
  const Snapshot& live = *pinned.view->snapshot;
  ASSIGN_OR_RETURN(const auto candidate,
                   pinned.collection->preview.Pin(head.trial_model, workers));
  ASSIGN_OR_RETURN(std::vector<std::string> sample,
                   live.Sample({}, kSampledItems));
  std::erase_if(sample,
                [&](const auto& id) { return candidate->Find(id).empty(); });
  std::mt19937_64 random(seed + head.running_trial);
  std::ranges::shuffle(sample, random);

  std::vector<Question> questions;
  for (size_t first = 0; first < sample.size(); first += kQueriesPerStep) {
    std::vector<std::string_view> ids(
        sample.begin() + first,
        sample.begin() + std::min(sample.size(), first + kQueriesPerStep));
    ASSIGN_OR_RETURN(const auto judged, DropAnchors(store, head.uid, ids));
    ASSIGN_OR_RETURN(const auto ours, SearchByIds(live, ids, workers));
    ASSIGN_OR_RETURN(const auto theirs, SearchByIds(*candidate, ids, workers));
    for (size_t i = 0; i < ids.size(); ++i) {
      const auto drawn =
          DrawDisagreement(IdsOf(ours[i]), IdsOf(theirs[i]), random);
      // A pair that was judged the other way round would count for that query.
      const auto usable = [&](std::string_view result) {
        return !live.Find(result).empty() &&
               !judged.contains({std::string(ids[i]), std::string(result)}) &&
               std::ranges::none_of(questions, [&](const Question& asked) {
                 return asked.query == result && asked.result == ids[i];
               });
      };
      if (!drawn || !usable(drawn->of_live) || !usable(drawn->of_candidate))
        continue;
      if (questions.size() + 2 > std::max<size_t>(count, 2)) return questions;
      for (const auto& [result, version] :
           {std::pair(drawn->of_live, head.live_model),
            {drawn->of_candidate, head.trial_model}}) {
        questions.push_back({std::string(ids[i]), std::string(result),
                             Measure(live, live.Find(ids[i]), result),
                             version});
      }
      if (random() % 2 == 0) std::swap(questions.back(), questions.rbegin()[1]);
    }
  }
  return questions;
}

}  // namespace nearbound
