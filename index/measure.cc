#include "index/measure.h"

#include <algorithm>
#include <vector>

#include "base/status.h"
#include "index/ranking.h"

namespace nearbound {
namespace {

constexpr size_t kSamples = 512;
constexpr size_t kDeepest = Tuning::kDepths.back();
constexpr size_t kWidestWalk = 4096;
constexpr double kEnoughRecall = 0.998;

// Queries that scan together, so that they fetch each code once.
constexpr size_t kScanGroup = 32;

// Nodes are sampled and counted rather than rows, so that many copies of one
// vector weigh no more than one.
struct Sample {
  Node node;
  // The nearest other nodes and their distances, in order.
  std::vector<std::pair<float, Node>> nearest;
};

class Measurement {
 public:
  Measurement(const Table& table, const Distance& distance, const Graph& graph)
      : table_(table), distance_(distance), graph_(graph) {
    const size_t nodes = graph.space.size();
    const size_t count = std::min(kSamples, nodes);
    // Nodes lie in locality order, so even spacing stratifies the sample.
    for (size_t i = 0; i < count; ++i) {
      const Node node = (2 * i + 1) * nodes / (2 * count);
      if (node != graph.links.entry()) samples_.push_back({node});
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

  absl::StatusOr<Tuning::Step> Walk(size_t width,
                                    const Workers& workers) const {
    std::vector<Tuning::Step> results(samples_.size());
    RETURN_IF_ERROR(workers.ParallelFor(
        samples_.size(), 8, [&](size_t begin, size_t end, int) {
          for (size_t i = begin; i < end; ++i)
            results[i] = WalkOnce(samples_[i], width);
        }));
    Tuning::Step mean{.width = static_cast<float>(width), .scored = 1};
    mean.recall.fill(1);
    for (const Tuning::Step& result : results) {
      mean.scored += result.scored / results.size();
      for (size_t depth = 0; depth < mean.recall.size(); ++depth) {
        mean.recall[depth] =
            std::max(0.0F, mean.recall[depth] -
                               (1 - result.recall[depth]) / results.size());
      }
    }
    return mean;
  }

 private:
  void ScanFor(std::span<Sample> group, std::span<const Node> nodes,
               const RowSet& firsts) const {
    std::vector<Ranking> rankings(group.size());
    for (size_t i = 0; i < group.size(); ++i) {
      const Row row = graph_.first_row[group[i].node];
      Goal goal{.vector = table_.values(row),
                .k = kDeepest,
                .allowed = &firsts,
                .excluded = row};
      // A walk's results bound the scan from its first block on.
      rankings[i].Start(table_, distance_, goal);
      rankings[i].OfferBeam(graph_, Beam(group[i], kDeepest));
      goal.max_distance = rankings[i].bound();
      rankings[i].Start(table_, distance_, goal);
    }
    while (!nodes.empty()) {
      const auto block =
          nodes.first(std::min(nodes.size(), Ranking::kScanBlock));
      for (size_t i = 0; i < group.size(); ++i) {
        rankings[i].ScanNodes(graph_, graph_.space.code(group[i].node), block);
      }
      nodes = nodes.subspan(block.size());
    }
    for (size_t i = 0; i < group.size(); ++i) {
      for (const Hit hit : rankings[i].Finish()) {
        group[i].nearest.emplace_back(hit.distance, graph_.node_of[hit.row]);
      }
    }
  }

  std::span<const Candidate> Beam(const Sample& sample, size_t width) const {
    return Walker::Local().Walk(graph_.space, graph_.links,
                                graph_.space.code(sample.node),
                                {.width = width, .masked = sample.node});
  }

  Tuning::Step WalkOnce(const Sample& sample, size_t width) const {
    std::vector<Node> found;
    for (const Candidate candidate : Beam(sample, width))
      found.push_back(candidate.node());
    std::ranges::sort(found);
    Tuning::Step result{.scored = static_cast<float>(Walker::Local().scored())};
    for (size_t depth = 0; depth < Tuning::kDepths.size(); ++depth) {
      const size_t k = std::min(Tuning::kDepths[depth], sample.nearest.size());
      size_t hits = 0;
      for (const auto& [distance, node] : sample.nearest) {
        if (distance > sample.nearest[k - 1].first) break;
        hits += std::ranges::binary_search(found, node);
      }
      result.recall[depth] = hits >= k ? 1 : static_cast<float>(hits) / k;
    }
    return result;
  }

  const Table& table_;
  const Distance& distance_;
  const Graph& graph_;
  std::vector<Sample> samples_;
};

}  // namespace

absl::StatusOr<Tuning> MeasureWalks(const Table& table,
                                    const Distance& distance,
                                    const Graph& graph,
                                    const Workers& workers) {
  Measurement measurement(table, distance, graph);
  RETURN_IF_ERROR(measurement.FindTruth(workers));
  Tuning tuning;
  for (size_t width = 8; width <= kWidestWalk; width += width * 2 / 3) {
    ASSIGN_OR_RETURN(const Tuning::Step step, measurement.Walk(width, workers));
    tuning.steps.push_back(step);
    if (std::ranges::min(step.recall) >= kEnoughRecall ||
        step.scored * Tuning::kWalkCost > graph.space.size()) {
      break;
    }
  }
  return tuning;
}

}  // namespace nearbound
