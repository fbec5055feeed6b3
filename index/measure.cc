#include "index/measure.h"

#include <algorithm>
#include <atomic>
#include <random>
#include <vector>

#include "base/status.h"
#include "index/ranking.h"

namespace nearbound {
namespace {

constexpr size_t kSamples = 512;
constexpr size_t kDeepest = Tuning::kDepths.back();

constexpr double kEnoughRecall = 0.9992;

// Queries that scan together, so that they fetch each code once.
constexpr size_t kScanGroup = 32;

// Nodes are sampled and counted rather than rows, so that many copies of one
// vector weigh no more than one.
struct Sample {
  Node node;
  Node subtracted = kAbsent;  // From its vector, to make the query.
  // The nearest other nodes and their distances, in order.
  std::vector<std::pair<float, Node>> nearest;
};

enum class Queries { kRows, kDifferences };

class Measurement {
 public:
  Measurement(const SegmentContents& segment, const Distance& distance,
              Queries queries)
      : segment_(segment), distance_(distance), graph_(segment.graph) {
    const size_t nodes = graph_.space.size();
    const size_t count = std::min(kSamples, nodes);
    std::mt19937 random(nodes);
    // Nodes lie in locality order, so even spacing stratifies the sample.
    for (size_t i = 0; i < count; ++i) {
      const Node node = (2 * i + 1) * nodes / (2 * count);
      if (node == graph_.links.entry()) continue;
      samples_.push_back({node});
      if (queries == Queries::kDifferences) {
        samples_.back().subtracted = random() % nodes;
      }
    }
  }

  absl::Status FindTruth(const Workers& workers) {
    const std::vector<Node> nodes = Sequence(0, graph_.space.size());
    const RowSet firsts(graph_.first_row.size(), graph_.first_row.data());
    return workers.ParallelFor(
        samples_.size(), kScanGroup, [&](size_t begin, size_t end, int) {
          ScanFor(std::span(&samples_[begin], end - begin), nodes, firsts);
        });
  }

  absl::StatusOr<Tuning::Step> Walk(size_t depth, float effort,
                                    const Workers& workers) const {
    // A deep walk costs more, and says more.
    const size_t stride = depth == kDeepest ? 4 : 1;
    std::atomic<size_t> walks = 0;
    std::atomic<size_t> scored = 0;
    std::atomic<size_t> wanted = 0;
    std::atomic<size_t> missed = 0;
    RETURN_IF_ERROR(workers.ParallelFor(
        samples_.size(), stride, [&](size_t i, size_t, int) {
          const size_t k = std::min(depth, samples_[i].nearest.size());
          Query query;
          Prepare(samples_[i], query);
          missed += k - CountFound(samples_[i], k,
                                   Beam(samples_[i], query, depth, effort));
          wanted += k;
          scored += Walker::Local().scored();
          ++walks;
        }));
    if (wanted == 0) return Tuning::Step{effort, 1, 1};
    return Tuning::Step{effort, 1.0F * scored / walks,
                        1 - 1.0F * missed / wanted};
  }

 private:
  struct Query {
    std::vector<float> vector;
    Scorer scorer;
  };

  void Prepare(const Sample& sample, Query& query) const {
    const auto own = segment_.vectors[graph_.first_row[sample.node]];
    query.vector.assign(own.begin(), own.end());
    if (sample.subtracted != kAbsent) {
      std::ranges::transform(
          own, segment_.vectors[graph_.first_row[sample.subtracted]],
          query.vector.begin(), std::minus());
    }
    query.scorer.SetQuery(graph_.space.codec(), query.vector);
  }

  void ScanFor(std::span<Sample> group, std::span<const Node> nodes,
               const RowSet& firsts) const {
    std::vector<Query> queries(group.size());
    std::vector<Ranking> rankings(group.size());
    for (size_t i = 0; i < group.size(); ++i) {
      Prepare(group[i], queries[i]);
      const Row row = graph_.first_row[group[i].node];
      Goal goal{.vector = queries[i].vector,
                .k = kDeepest,
                .allowed = &firsts,
                .excluded = row};
      // A walk's results bound the scan from its first block on.
      rankings[i].Start(segment_, distance_, goal);
      rankings[i].OfferBeam(queries[i].scorer,
                            Beam(group[i], queries[i], kDeepest, 1));
      goal.max_distance = rankings[i].bound();
      rankings[i].Start(segment_, distance_, goal);
    }
    while (!nodes.empty()) {
      const auto block =
          nodes.first(std::min(nodes.size(), Ranking::kScanBlock));
      for (size_t i = 0; i < group.size(); ++i) {
        rankings[i].ScanNodes(queries[i].scorer, block);
      }
      nodes = nodes.subspan(block.size());
    }
    for (size_t i = 0; i < group.size(); ++i) {
      for (const Hit hit : rankings[i].Finish()) {
        group[i].nearest.emplace_back(hit.distance, graph_.node_of[hit.row]);
      }
    }
  }

  std::span<const Candidate> Beam(const Sample& sample, const Query& query,
                                  size_t depth, float effort) const {
    WalkOptions options =
        WalkOptions::ForEffort(graph_.space.codec(), depth, effort);
    options.masked = sample.node;
    return Walker::Local().Walk(graph_.space, graph_.links, query.scorer,
                                options);
  }

  // How many of the k nearest the beam holds; a tie with the k-th counts.
  static size_t CountFound(const Sample& sample, size_t k,
                           std::span<const Candidate> beam) {
    size_t found = 0;
    for (const auto& [distance, node] : sample.nearest) {
      if (found == k || distance > sample.nearest[k - 1].first) break;
      found += std::ranges::find(beam, node, &Candidate::node) != beam.end();
    }
    return found;
  }

  const SegmentContents& segment_;
  const Distance& distance_;
  const Graph& graph_;
  std::vector<Sample> samples_;
};

}  // namespace

absl::StatusOr<Tuning> MeasureWalks(const SegmentContents& segment,
                                    const Distance& distance,
                                    const Workers& workers) {
  std::vector<Measurement> measurements = {{segment, distance, Queries::kRows}};
  if (distance.is_dot()) {
    measurements.emplace_back(segment, distance, Queries::kDifferences);
  }
  for (Measurement& measurement : measurements) {
    RETURN_IF_ERROR(measurement.FindTruth(workers));
  }
  Tuning tuning;
  for (size_t i = 0; i < Tuning::kDepths.size(); ++i) {
    for (float effort = 1; effort <= Tuning::kMaxEffort; effort *= 2) {
      Tuning::Step step{.effort = effort, .scored = 0, .recall = 1};
      for (const Measurement& measurement : measurements) {
        ASSIGN_OR_RETURN(const Tuning::Step own,
                         measurement.Walk(Tuning::kDepths[i], effort, workers));
        step.scored = std::max(step.scored, own.scored);
        step.recall = std::min(step.recall, own.recall);
      }
      tuning.ladders[i].push_back(step);
      // The next step would cost at least half as much again.
      if (step.recall >= kEnoughRecall ||
          1.5 * step.CostOf(step.scored) > segment.graph.space.size())
        break;
    }
  }
  return tuning;
}

}  // namespace nearbound
