// The graph's own invariants, and our walk against Faiss's.

#include <algorithm>
#include <cmath>
#include <set>

#include "faiss/IndexHNSW.h"
#include "index/codes/codec_fit.h"
#include "index/graph/faiss_graph.h"
#include "index/graph/graph_build.h"
#include "index/graph/rewire.h"
#include "index/graph/walk.h"
#include "tests/index/twin.h"

namespace nearbound {
namespace {

constexpr size_t kH = 24;

Graph RandomGraph(size_t size) {
  const Vectors vectors(kH,
                        Array<float>::Copy(GaussianValues(size * kH, 1, 1.5)));
  const auto codec = std::make_shared<Codec>(
      Distance(), FitCodec(vectors, Distance(), {})->bytes);
  return BuildGraph(EncodeAll(vectors, codec, {}).value(), {}, {}, {}).value();
}

// Lets Faiss's own search run over our codes.
class CodeStorage : public faiss::IndexFlatL2 {
 public:
  explicit CodeStorage(const Space& space)
      : faiss::IndexFlatL2(kH), space_(space) {}

  faiss::DistanceComputer* get_distance_computer() const override {
    return new CodeComputer(space_);
  }

 private:
  const Space& space_;
};

TEST(WalkTest, FindsWhatFaissFindsOnEveryTarget) {
  constexpr size_t kWidth = 30;
  ForEachSimdTarget([] {
    const Graph graph = RandomGraph(1000);
    CodeStorage storage(graph.space);
    faiss::IndexHNSW reference(&storage);
    reference.hnsw = ToFaiss(graph.links);
    reference.hnsw.efSearch = kWidth;
    reference.hnsw.search_bounded_queue = false;
    reference.ntotal = graph.links.size();
    Scorer scorer;
    constexpr size_t kQueries = 50;
    const std::vector<float> queries = GaussianValues(kQueries * kH, 2, 1.5);
    std::vector<float> expected(kQueries * kWidth);
    std::vector<int64_t> nodes(expected.size());
    reference.search(kQueries, queries.data(), kWidth, expected.data(),
                     nodes.data());
    std::vector<float> scores;
    std::vector<float> hurried;
    for (size_t i = 0; i < kQueries; ++i) {
      scorer.SetQuery(graph.space.codec(), {&queries[i * kH], kH});
      for (const Candidate found :
           Walker::Local().Walk(graph.space, graph.links, scorer,
                                {.width = kWidth, .look_ahead = false})) {
        scores.push_back(found.score());
      }
      for (const Candidate found :
           Walker::Local().Walk(graph.space, graph.links, scorer, {kWidth})) {
        hurried.push_back(found.score());
      }
    }
    EXPECT_EQ(scores, expected);
    // Looking ahead changes the path, but seldom for the worse.
    size_t worse = 0;
    for (size_t i = 0; i < expected.size(); ++i)
      worse += hurried.at(i) > expected[i];
    EXPECT_LE(worse, expected.size() / 50);
  });
}

std::set<Node> Reachable(const Links& links) {
  std::set<Node> reached = {links.entry()};
  for (std::vector<Node> stack = {links.entry()}; !stack.empty();) {
    const Node node = stack.back();
    stack.pop_back();
    for (const Node neighbor : links.Neighbors(node, 0)) {
      if (reached.insert(neighbor).second) stack.push_back(neighbor);
    }
  }
  return reached;
}

TEST(GraphTest, ListsAreSoundAndAMaskedNodeIsNeverFound) {
  const Graph graph = RandomGraph(2000);
  for (Node node = 0; node < graph.links.size(); ++node) {
    for (int level = 0; level <= graph.links.level(node); ++level) {
      std::set<Node> seen = {node};
      for (const Node neighbor : graph.links.Neighbors(node, level)) {
        ASSERT_TRUE(seen.insert(neighbor).second);
        ASSERT_GE(graph.links.level(neighbor), level);
      }
    }
    if (node == graph.links.entry()) continue;
    ASSERT_NE(Walker::Local()
                  .Walk(graph.space, graph.links, Scorer(graph.space, node),
                        {.width = 4, .masked = node})[0]
                  .node(),
              node);
  }
}

TEST(GraphTest, ConnectAllReachesOrphansEvenWhenEveryListIsFull) {
  Graph graph = RandomGraph(1000);
  // Islands of 100 nodes, whose lists point only at each other.
  for (Node node = 0; node < 1000; ++node) {
    const std::span<Node> slots = graph.links.Slots(node, 0);
    for (size_t i = 0; i < slots.size(); ++i)
      slots[i] = node / 100 * 100 + (node + i + 1) % 100;
  }
  ASSERT_EQ(Reachable(graph.links).size(), 100);
  ASSERT_OK(ConnectAll(graph.space, graph.links, {}));
  EXPECT_EQ(Reachable(graph.links).size(), 1000);
}

TEST(TuningTest, PlansInterpolateAndEndWhereTheMeasurementsDo) {
  Tuning tuning;
  tuning.ladders[0] = {{1, 200, 0.92}, {4, 800, 0.9992}};
  tuning.ladders[1] = {{1, 2000, 0.995}};
  const Tuning::Step plan = tuning.Plan(10, 0.99).value();
  EXPECT_NEAR(plan.effort, 2, 1e-3);
  EXPECT_NEAR(plan.scored, 400, 0.1);
  EXPECT_NEAR(plan.recall, 0.992, 1e-5);
  EXPECT_EQ(tuning.Plan(1, 0.5)->effort, 1);
  EXPECT_NEAR(tuning.Plan(std::sqrt(1000), 0.99)->effort, std::sqrt(2), 1e-3);
  EXPECT_GT(tuning.Plan(1000, 0.99)->scored, 10000);
  EXPECT_FALSE(tuning.Plan(100, 0.999).has_value());
  EXPECT_FALSE(tuning.Plan(10, 1).has_value());
}

}  // namespace
}  // namespace nearbound
