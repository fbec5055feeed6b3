#include "index/search.h"

#include <algorithm>
#include <cmath>

#include "base/status.h"
#include "index/graph/walk.h"
#include "index/mixing.h"
#include "index/ranking.h"

namespace nearbound {
namespace {

constexpr size_t kBlock = Ranking::kScanBlock;
constexpr size_t kRowsBetweenChecks = 64 * kBlock;
// With a bound on the distance few results may qualify, however large k is.
constexpr size_t kFirstRangeDepth = 32;
// The nodes that a walk scores rise as about this power of its effort.
constexpr double kCostExponent = 0.6;

// Keywords bring this many candidates for each result of a mixed search.
constexpr size_t kKeywordDepth = 2;

// A thread's memory for one search after another.
struct Scratch {
  static Scratch& Local() {
    thread_local Scratch scratch;
    return scratch;
  }

  Ranking ranking;
  Scorer scorer;
  std::vector<float> nearest_in_box;
};

class Search {
 public:
  // With `keywords`, rows are ranked by those, and each result's score is what
  // it was ranked by.
  Search(const Scope& scope, const Query& query, const Workers& workers,
         const KeywordQuery* keywords = nullptr)
      : keywords_(keywords),
        state_(scope.state),
        distance_(state_.model->distance()),
        query_(query),
        options_(scope.options),
        workers_(workers),
        goal_{.vector = query.embedded,
              .max_distance = keywords ? std::numeric_limits<float>::infinity()
                                       : options_.max_distance,
              .excluded_ids =
                  scope.excluded.empty() ? nullptr : &scope.excluded} {}

  // The k nearest rows of `selection`, or of all if that is null. With
  // `groups`, only each group's nearest counts.
  absl::StatusOr<std::vector<Neighbor>> Run(
      size_t k, const Selection* selection,
      std::span<const Scope::Groups> groups) && {
    k_ = k;
    for (size_t i = 0; i < state_.parts.size() && k > 0; ++i) {
      goal_.k = groups.empty() ? k : groups[i].count;
      goal_.groups = groups.empty() ? nullptr : &groups[i].keys;
      RETURN_IF_ERROR(
          Visit(state_.parts[i], selection ? &selection->In(i) : nullptr));
    }
    return std::move(results_);
  }

 private:
  // Adds the part's nearest rows to the results. Those found so far bound it,
  // so that a later segment costs far less than the first.
  absl::Status Visit(const Part& part, const Matches* matches) {
    part_ = &part;
    matches_ = matches;
    if (wanted() == 0 || IsOutOfReach()) return absl::OkStatus();
    goal_.allowed = matches ? &matches->rows() : nullptr;
    goal_.dead = part.dead.get();
    goal_.excluded =
        query_.excluded_id.empty() ? kAbsent : part.Find(query_.excluded_id);
    if (keywords_ != nullptr) {
      RETURN_IF_ERROR(ScanKeywords());
    } else {
      EncodeQuery();
      if (options_.exact || !part.linked() || !Walk()) RETURN_IF_ERROR(Scan());
    }
    Keep(ranking_.Finish());
    return absl::OkStatus();
  }

  const Graph& graph() const { return part_->segment->graph; }
  size_t wanted() const { return matches_ ? matches_->count() : part_->live; }
  void Restart() { ranking_.Start(*part_->segment, distance_, goal_); }

  // No row is nearer than the nearest point of its segment's box.
  bool IsOutOfReach() {
    constexpr float kFloatError = 1e-3F;
    if (keywords_ != nullptr || std::isinf(goal_.max_distance) ||
        !part_->segment->sealed())
      return false;
    const Box& box = part_->segment->box;
    std::vector<float>& nearest = scratch_.nearest_in_box;
    nearest.resize(goal_.vector.size());
    for (size_t i = 0; i < nearest.size(); ++i) {
      const float value = goal_.vector[i];
      nearest[i] = distance_.is_dot()
                       ? (value < 0 ? box.low : box.high)[i]
                       : std::clamp(value, box.low[i], box.high[i]);
    }
    const float least = distance_(goal_.vector, nearest);
    return least - std::abs(least) * kFloatError > goal_.max_distance;
  }

  void EncodeQuery() {
    const Codec* const codec = graph().space.shared_codec().get();
    if (codec == nullptr || codec == std::exchange(encoded_by_, codec)) return;
    scorer_.SetQuery(*codec, goal_.vector);
  }

  void Keep(std::span<const Hit> hits) {
    const size_t before = results_.size();
    results_.reserve(before + hits.size());
    for (const Hit hit : hits) {
      results_.emplace_back(part_->segment->ids[hit.row], hit.distance);
      if (goal_.groups) results_.back().group = (*goal_.groups)[hit.row];
    }
    std::inplace_merge(results_.begin(), results_.begin() + before,
                       results_.end(), RanksBefore);
    if (goal_.groups && before > 0) {
      absl::flat_hash_set<std::string> seen;
      std::erase_if(results_, [&](const Neighbor& neighbor) {
        return !neighbor.group.empty() && !seen.insert(neighbor.group).second;
      });
    }
    if (results_.size() < k_) return;
    results_.erase(results_.begin() + k_, results_.end());
    goal_.max_distance = results_.back().distance;
  }

  std::span<const Candidate> WalkAndRank(const WalkOptions& options) {
    const std::span<const Candidate> beam =
        Walker::Local().Walk(graph().space, graph().links, scorer_, options);
    Restart();
    ranking_.OfferBeam(scorer_, beam);
    return beam;
  }

  // The walk ignores the filter and dead rows, which would only break its
  // paths. It is made wide enough for the nodes that lie nearer than the k-th
  // result, wanted or not: first as many as the share of wanted rows predicts,
  // then as many as it saw. False if a scan is the better way.
  bool Walk() {
    const size_t rows = part_->segment->size();
    const size_t to_scan =
        std::min(graph().space.size(), matches_ ? wanted() : rows);
    size_t k = goal_.k;
    if (std::isfinite(goal_.max_distance)) k = std::min(k, kFirstRangeDepth);
    // With a margin, as the k-th wanted row may come later than on average.
    const double share = 1.0 * wanted() / rows;
    double depth =
        std::max<double>(Tuning::kDepths[0], (k + (goal_.excluded != kAbsent)) /
                                                 share * (1.4 - 0.4 * share));
    const Codec& codec = graph().space.codec();
    if (options_.effort >= 1) {
      WalkAndRank(
          WalkOptions::ForEffort(codec, std::lround(depth), options_.effort));
      return true;
    }

    while (const auto plan = PlanWalk(graph(), depth, options_.recall,
                                      state_.effort_factor, to_scan)) {
      const WalkOptions walk =
          WalkOptions::ForEffort(codec, std::lround(depth), plan->effort);
      const std::span<const Candidate> beam = WalkAndRank(walk);
      const uint32_t limit = scorer_.ClearLimit(
          ranking_.bound(),
          graph().space.code(
              beam[std::min(walk.depth, beam.size()) - 1].node()));
      const size_t nearer =
          std::ranges::lower_bound(beam, limit, {}, &Candidate::score) -
          beam.begin();
      // In a tight cluster or among near-copies, the codes cannot tell the
      // results from more nodes than the beam holds.
      const bool overflowed =
          nearer == beam.size() ||
          (beam.size() >= 2 * walk.width &&
           beam.back().score() <= scorer_.LikelyLimit(ranking_.bound()));
      if (!overflowed && nearer <= 1.1 * depth + 2) return true;
      // An overflowing beam gives no hint of how many more there are.
      depth = std::max<double>(depth, nearer) * (overflowed ? 4 : 2);
      // Unless it holds no result, as when the nearest items are all excluded.
      if (goal_.excluded_ids != nullptr && ranking_.empty())
        depth = std::max(depth, (goal_.excluded_ids->size() + k) / share);
    }
    return false;
  }

  // Ranks every matching row that the codes, if there are any, cannot rule out.
  absl::Status Scan() {
    Restart();
    const Space& space = graph().space;
    const bool has_codes = space.shared_codec() != nullptr;
    std::span<const uint32_t> picks;
    size_t size = has_codes ? space.size() : part_->segment->size();
    if (matches_ != nullptr) {
      picks = matches_->ToScan(graph());
      size = picks.size();
    }
    uint32_t consecutive[kBlock];
    for (size_t begin = 0; begin < size; begin += kBlock) {
      if ((scanned_ += kBlock) % kRowsBetweenChecks == 0)
        RETURN_IF_ERROR(workers_.Check());
      std::span<const uint32_t> block(consecutive,
                                      std::min(kBlock, size - begin));
      if (matches_ == nullptr) {
        std::iota(consecutive, consecutive + kBlock, begin);
      } else {
        block = picks.subspan(begin, block.size());
      }
      if (!has_codes) {
        ranking_.OfferRows(block);
        continue;
      }
      if (matches_ != nullptr) {
        for (const Node node : block) space.PrefetchCode(node);
      }
      ranking_.ScanNodes(scorer_, block);
    }
    return absl::OkStatus();
  }

  // An exact search with a vector measures every row that has a keyword.
  absl::Status ScanKeywords() {
    Restart();
    const Segment& segment = *part_->segment;
    const bool mixes = options_.exact && !goal_.vector.empty();
    const auto floor = [&] { return mixes ? 0 : -ranking_.bound(); };
    const auto offer = [&](Row row, float match) {
      if (!mixes) {
        ranking_.Offer({-match, row});
      } else if (const float distance =
                     distance_(goal_.vector, segment.vectors[row]);
                 distance <= options_.max_distance) {
        ranking_.Offer(
            {MixedDistance(distance, match, state_.model->keyword_weight()),
             row});
      }
      return floor();
    };
    return KeywordScorer(segment.postings, *keywords_)
        .Scan(
            floor(), [&](Row row) { return ranking_.Allows(row); }, offer,
            workers_);
  }

  const KeywordQuery* const keywords_;
  const State& state_;
  const Distance& distance_;
  const Query& query_;
  const SearchOptions& options_;
  const Workers& workers_;
  Scratch& scratch_ = Scratch::Local();
  Ranking& ranking_ = scratch_.ranking;
  Scorer& scorer_ = scratch_.scorer;
  const Codec* encoded_by_ = nullptr;
  size_t k_ = 0;
  size_t scanned_ = 0;
  std::vector<Neighbor> results_;

  // Of the part being visited.
  const Part* part_ = nullptr;
  const Matches* matches_ = nullptr;
  Goal goal_;
};

// As Search::Run, by whichever of a vector and `keywords` the query has.
absl::StatusOr<std::vector<Neighbor>> FindBest(
    const Scope& scope, const Query& query, const KeywordQuery* keywords,
    size_t k, const Selection* selection, std::span<const Scope::Groups> groups,
    const Workers& workers) {
  if (query.embedded.empty()) {
    ASSIGN_OR_RETURN(
        auto found,
        Search(scope, query, workers, keywords).Run(k, selection, groups));
    for (Neighbor& neighbor : found) {
      neighbor.score *= keywords->total_weight;
      neighbor.distance = std::numeric_limits<float>::quiet_NaN();
    }
    return found;
  }
  auto nearest = Search(scope, query, workers).Run(k, selection, groups);
  if (!nearest.ok() || keywords == nullptr) return nearest;
  ASSIGN_OR_RETURN(auto by_keywords,
                   Search(scope, query, workers, keywords)
                       .Run(kKeywordDepth * k, selection, groups));
  std::vector<Neighbor> mixed = MixResults(
      scope.state, query.embedded, *keywords, scope.options.max_distance,
      *std::move(nearest), std::move(by_keywords));
  if (mixed.size() > k && !scope.options.keep_candidates)
    mixed.erase(mixed.begin() + k, mixed.end());
  return mixed;
}

// Replaces each group's best item by its `group_size` best.
absl::StatusOr<std::vector<Neighbor>> FillGroups(const Scope& scope,
                                                 const Query& query,
                                                 const KeywordQuery* keywords,
                                                 std::vector<Neighbor> leaders,
                                                 const Workers& workers) {
  const SearchOptions& options = scope.options;
  std::vector<std::vector<Neighbor>> groups;
  for (Neighbor& leader : leaders) {
    std::vector<Neighbor>& members = groups.emplace_back();
    if (!leader.group.empty()) {
      RETURN_IF_ERROR(workers.Check());
      const Selection rows(scope.state, scope.selection, options.group_by,
                           leader.group, scope.memory);
      ASSIGN_OR_RETURN(
          members, FindBest(scope, query, keywords, options.group_size, &rows,
                            {}, workers));
      for (Neighbor& member : members) member.group = leader.group;
    }
    // Either search may have missed what the other found.
    const auto place = std::ranges::lower_bound(members, leader, RanksBefore);
    if (place == members.end() || place->id != leader.id)
      members.insert(place, std::move(leader));
    if (members.size() > options.group_size) members.pop_back();
  }
  std::ranges::sort(
      groups, RanksBefore,
      [](const auto& members) -> auto& { return members[0]; });
  std::vector<Neighbor> all;
  for (std::vector<Neighbor>& members : groups)
    std::ranges::move(members, std::back_inserter(all));
  return all;
}

}  // namespace

std::optional<Tuning::Step> PlanWalk(const Graph& graph, double depth,
                                     double recall, double effort_factor,
                                     size_t to_scan) {
  std::optional<Tuning::Step> plan = graph.tuning.Plan(depth, recall);
  if (plan && effort_factor != 1) {
    plan->effort *= effort_factor;
    plan->scored *= std::pow(effort_factor, kCostExponent);
  }
  if (plan && plan->effort <= Tuning::kMaxEffort &&
      plan->CostOf(std::max<double>(plan->scored, depth)) < to_scan) {
    return plan;
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<Neighbor>> SearchOne(const Scope& scope,
                                                const Query& query,
                                                const Workers& workers) {
  std::optional<KeywordQuery> weighed;
  if (!query.text.empty()) weighed = WeighKeywords(scope.state, query.text);
  const KeywordQuery* const keywords = weighed ? &*weighed : nullptr;
  auto found = FindBest(scope, query, keywords, scope.options.k,
                        scope.selection, scope.groups, workers);
  if (!found.ok() || scope.groups.empty() || scope.options.group_size == 1)
    return found;
  return FillGroups(scope, query, keywords, *std::move(found), workers);
}

}  // namespace nearbound
