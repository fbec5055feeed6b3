#include "index/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/status.h"
#include "index/ranking.h"
#include "index/walk.h"

namespace nearbound {
namespace {

constexpr size_t kBlock = Ranking::kScanBlock;
constexpr size_t kRowsBetweenChecks = 256 * kBlock;

// With max_distance few results may qualify, however large k is.
constexpr size_t kFirstRangeDepth = 32;

class Search {
 public:
  Search(const State& state, const Query& query, const SearchOptions& options,
         const Selection* selection, const Workers& workers)
      : state_(state),
        graph_(state.graph.get()),
        options_(options),
        selection_(selection),
        workers_(workers),
        goal_{query.embedded, options.k, options.max_distance,
              selection ? &selection->rows() : nullptr,
              query.excluded_id.empty() ? kAbsent
                                        : state.table.Find(query.excluded_id)} {
  }

  absl::StatusOr<std::vector<Neighbor>> Run() {
    if (graph_ == nullptr) {
      RETURN_IF_ERROR(ScanVectors());
    } else {
      code_.resize(graph_->space.codec().code_size());
      graph_->space.codec().Encode(goal_.vector.data(), code_.data());
      if (options_.exact || !Walk()) RETURN_IF_ERROR(ScanGraph());
      RETURN_IF_ERROR(ScanTail());
    }
    const std::span<const Hit> hits = ranking_.Finish();
    std::vector<Neighbor> neighbors;
    neighbors.reserve(hits.size());
    for (const Hit hit : hits)
      neighbors.push_back({state_.table.id(hit.row), hit.distance});
    return neighbors;
  }

 private:
  void Restart() {
    ranking_.Start(state_.table, state_.model->distance(), goal_);
  }

  std::span<const Candidate> WalkAndRank(double depth, double effort) {
    const std::span<const Candidate> beam = Walker::Local().Walk(
        graph_->space, graph_->links, code_.data(),
        WalkOptions::ForEffort(std::lround(depth), effort));
    Restart();
    ranking_.OfferBeam(*graph_, beam);
    return beam;
  }

  // The walk ignores the filter and dead rows, which would only break its
  // paths. It is made wide enough for the nodes that lie nearer than the k-th
  // result, wanted or not: first as many as the share of wanted rows predicts,
  // then as many as it saw. False if a scan is the better way.
  bool Walk() {
    const Table& table = state_.table;
    const size_t wanted = selection_ ? selection_->count() : table.live_count();
    const size_t to_scan =
        std::min(graph_->space.size(), selection_ ? wanted : table.size());
    const size_t k = std::isinf(goal_.max_distance)
                         ? goal_.k
                         : std::min(goal_.k, kFirstRangeDepth);
    // With a margin, as the k-th wanted row may come later than on average.
    const double share = 1.0 * wanted / table.size();
    double depth =
        std::max<double>(Tuning::kDepths[0], (k + (goal_.excluded != kAbsent)) /
                                                 share * (1.4 - 0.4 * share));
    if (options_.effort >= 1) {
      WalkAndRank(depth, options_.effort);
      return true;
    }
    const Codec& codec = graph_->space.codec();
    while (const auto plan =
               PlanWalk(*graph_, depth, options_.recall, to_scan)) {
      const std::span<const Candidate> beam = WalkAndRank(depth, plan->effort);
      const uint32_t limit = codec.ScoreOfLength(
          codec.LengthOfDistance(ranking_.bound()) - codec.parameters().noise);
      const size_t nearer =
          std::ranges::lower_bound(beam, limit, {}, &Candidate::score) -
          beam.begin();
      if (nearer < beam.size() && nearer <= 1.1 * depth + 2) return true;
      // A beam full of nearer nodes gives no hint of how many more there are.
      depth = std::max<double>(depth, nearer) * (nearer == beam.size() ? 4 : 2);
    }
    return false;
  }

  // Calls `scan(begin, count)` on blocks that cover [0, size).
  template <typename Scan>
  absl::Status InBlocks(size_t size, Scan scan) {
    for (size_t begin = 0; begin < size; begin += kBlock) {
      if ((begin + kBlock) % kRowsBetweenChecks == 0)
        RETURN_IF_ERROR(workers_.Check());
      scan(begin, std::min(kBlock, size - begin));
    }
    return absl::OkStatus();
  }

  // Calls `scan` on blocks of the selection, or of all numbers below `size`.
  template <typename Scan>
  absl::Status ScanSelected(size_t size, Scan scan) {
    Restart();
    if (selection_ != nullptr) {
      const std::span<const uint32_t> picks = selection_->ToScan(state_);
      return InBlocks(picks.size(), [&](size_t begin, size_t count) {
        scan(picks.subspan(begin, count));
      });
    }
    return InBlocks(size, [&](size_t begin, size_t count) {
      uint32_t picks[kBlock];
      std::iota(picks, picks + kBlock, begin);
      scan({picks, count});
    });
  }

  absl::Status ScanVectors() {
    return ScanSelected(state_.table.size(), [&](std::span<const Row> rows) {
      ranking_.OfferRows(rows);
    });
  }

  absl::Status ScanGraph() {
    return ScanSelected(graph_->space.size(), [&](std::span<const Node> nodes) {
      if (selection_ != nullptr) {
        for (const Node node : nodes) graph_->space.PrefetchCode(node);
      }
      ranking_.ScanNodes(*graph_, code_.data(), nodes);
    });
  }

  absl::Status ScanTail() {
    const StableArray<uint8_t>& codes = *state_.tail_codes;
    return InBlocks(state_.tail_size(), [&](size_t begin, size_t count) {
      while (count > 0) {
        const size_t run = std::min(count, codes.RunFrom(begin));
        ranking_.ScanRows(graph_->space.codec(), code_.data(), codes[begin],
                          state_.tail_begin() + begin, run);
        begin += run;
        count -= run;
      }
    });
  }

  static Ranking& LocalRanking() {
    thread_local Ranking ranking;
    return ranking;
  }
  static std::vector<uint8_t>& LocalCode() {
    thread_local std::vector<uint8_t> code;
    return code;
  }

  const State& state_;
  const Graph* graph_;
  const SearchOptions& options_;
  const Selection* selection_;
  const Workers& workers_;
  Goal goal_;
  Ranking& ranking_ = LocalRanking();
  std::vector<uint8_t>& code_ = LocalCode();
};

}  // namespace

Selection::Selection(const State& state, const Filter& filter)
    : rows_(state.table.Select(filter)), count_(rows_.cardinality()) {}

std::span<const uint32_t> Selection::ToScan(const State& state) const {
  std::call_once(listed_, [&] {
    to_scan_ = RowsOf(rows_);
    if (!state.graph) return;
    to_scan_.erase(std::ranges::lower_bound(to_scan_, state.tail_begin()),
                   to_scan_.end());
    for (uint32_t& pick : to_scan_) pick = state.graph->node_of[pick];
    SortDistinct(to_scan_, 0, state.graph->space.size());
  });
  return to_scan_;
}

std::optional<Tuning::Step> PlanWalk(const Graph& graph, double depth,
                                     double recall, size_t to_scan) {
  const std::optional<Tuning::Step> plan = graph.tuning.Plan(depth, recall);
  if (plan && plan->CostOf(std::max<double>(plan->scored, depth)) < to_scan)
    return plan;
  return std::nullopt;
}

absl::StatusOr<std::vector<Neighbor>> SearchOne(const State& state,
                                                const Query& query,
                                                const SearchOptions& options,
                                                const Selection* selection,
                                                const Workers& workers) {
  const size_t wanted =
      selection ? selection->count() : state.table.live_count();
  if (options.k == 0 || wanted == 0) return std::vector<Neighbor>();
  return Search(state, query, options, selection, workers).Run();
}

}  // namespace nearbound
