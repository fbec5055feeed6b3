// Splits, groups, measures and suggestions.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "tests/support/support.h"
#include "tests/training/scene.h"
#include "training/feedback/suggest.h"
#include "training/gate/calibrate.h"
#include "training/gate/estimate.h"
#include "training/gate/evaluate.h"
#include "training/gate/logistic.h"
#include "training/gate/pool.h"
#include "training/groups.h"

namespace nearbound::learner {
namespace {

using testing::Optional;

TEST(EvaluateTest, ScoresResultsAsWorkedByHand) {
  // The second query's vote is tied, and goes to its nearest result.
  const std::vector<LabelledResults> queries = {
      {0, {0, 1, 1, 0}}, {1, {1, 2, -1}}, {2, {0}}, {3, {-1, -1, 3}}};
  const Evaluation evaluation = Evaluate(queries, 3, {});
  EXPECT_THAT(evaluation.precision_at_k, Optional(3.0 / 12));
  EXPECT_THAT(evaluation.recall_at_k, Optional(0.75));
  EXPECT_THAT(evaluation.knn_error, Optional(0.5));
  EXPECT_EQ(evaluation.auc, std::nullopt);
}

TEST(EvaluateTest, AucEqualsCountingEveryTwoPairs) {
  Random random(1);
  std::vector<ScoredPair> pairs;
  for (int i = 0; i < 300; ++i) {
    const bool similar = random() % 3 == 0;
    pairs.push_back(
        {static_cast<float>(random() % 200 + (similar ? 0 : 50)), similar});
  }
  double wins = 0;
  double games = 0;
  for (const ScoredPair& a : pairs) {
    for (const ScoredPair& b : pairs) {
      if (!a.similar || b.similar) continue;
      wins += (a.distance < b.distance) + 0.5 * (a.distance == b.distance);
      ++games;
    }
  }
  const ModelScore score = DescribePairs(pairs);
  EXPECT_THAT(score.auc, Optional(testing::DoubleEq(wins / games)));
  EXPECT_EQ(score.roc.back().true_positive_rate, 1);
  EXPECT_EQ(score.roc.back().false_positive_rate, 1);
  const std::vector<int32_t>& bins = score.histogram.similar;
  EXPECT_EQ(std::accumulate(bins.begin(), bins.end(), 0),
            Evaluate({}, 0, pairs).similar_pair_count);
}

TEST(EstimateTest, IntervalsCoverTheTruthNineTimesInTen) {
  int covered = 0;
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    const std::vector<float> noise = GaussianValues(5 + seed % 40, seed, 0.1F);
    const Interval interval =
        MeanEstimate(std::vector<double>(noise.begin(), noise.end()))
            .ToInterval(-1, 1);
    covered += interval.low < 0 && interval.high > 0;
  }
  EXPECT_NEAR(covered, 900, 30);
}

TEST(LogisticTest, RecoversWeightsAtAnyScaleAndKeepsRisingOnesFromFalling) {
  Random random(1);
  Eigen::MatrixXd features = GaussianMatrix(5000, 4, 1, random).cast<double>();
  features.col(0) *= 1e-4;
  features.col(2).setConstant(7);
  features.col(3).setOnes();
  const Eigen::VectorXd chances =
      PredictLogistic(features, Eigen::Vector4d(2e4, -1, 0, 0.5));
  const Eigen::VectorXd free = FitLogistic(features, chances, 1);
  EXPECT_NEAR(free[0], 2e4, 200);
  EXPECT_NEAR(free[1], -1, 0.01);
  EXPECT_EQ(free[2], 0);
  EXPECT_NEAR(free[3], 0.5, 0.01);
  EXPECT_EQ(FitLogistic(features, chances, 2)[1], 0);
}

TEST(PoolTest, NdcgIsOneForAPerfectRankingOfOneMatchOrOfMany) {
  Pool pool{.results = std::vector<Pool::Result>(12)};
  for (uint32_t i = 0; i < 12; ++i) pool.top[kLive].push_back(i);
  std::vector<double> chances(12);
  EXPECT_EQ(ScoreQuery(pool, chances, kLive).weight, 0);
  chances[0] = 1;
  EXPECT_THAT(ScoreQuery(pool, chances, kLive), testing::FieldsAre(1, 1, 1));
  std::swap(chances[0], chances[2]);
  EXPECT_THAT(ScoreQuery(pool, chances, kLive), testing::FieldsAre(1, 0.5, 0));

  chances.assign(12, 1);
  pool.unpooled_matches = 500;
  EXPECT_DOUBLE_EQ(ScoreQuery(pool, chances, kLive).ndcg, 1);
}

TEST(CalibrateTest, LearnsThatTheMarginMattersAndNeedsEnoughQueries) {
  // The first result matches if it stands out, however near or far it is.
  const auto results = [](float first, float margin) {
    Retrieved query{{first}, {margin > 0.1F ? 1.0 : 0.0}};
    for (int i = 0; i < 20; ++i) {
      query.distances.push_back(first + margin + 0.001F * i);
      query.chances.push_back(0);
    }
    query.neighborhood = Neighborhood(query.distances);
    return query;
  };
  Random random(1);
  std::uniform_real_distribution<float> uniform(0.01F, 0.2F);
  std::vector<Retrieved> queries;
  for (int i = 0; i < 300; ++i) {
    const float first = 3 * uniform(random);
    queries.push_back(results(first, uniform(random)));
  }
  const Calibration calibration = Calibrate(queries, Signals::kNeighborhood);
  const auto chance = [&](float first, float margin) {
    return calibration.Probability(first, results(first, margin).neighborhood);
  };
  EXPECT_GT(chance(0.5F, 0.18F), 0.9);
  EXPECT_LT(chance(0.1F, 0.02F), 0.1);
  queries.resize(14);
  EXPECT_TRUE(Calibrate(queries, Signals::kNeighborhood).empty());
}

TEST(GroupsTest, WrongLabelsDoNotChainClassesTogether) {
  Random random(1);
  Supervision supervision;
  size_t wrong = 0;
  for (uint32_t a = 0; a < 90; ++a) {
    for (uint32_t b = 0; b < a; ++b) {
      if (random() % 3 != 0) continue;
      const bool flip = random() % 50 == 0;
      wrong += flip;
      supervision.pairs.push_back({a, b, (a % 3 == b % 3) != flip});
    }
  }
  const std::vector<uint32_t> groups = FindGroups(90, supervision);
  size_t misplaced = 0;
  for (uint32_t row = 0; row < 90; ++row) {
    size_t classmates = 0;
    for (uint32_t other = row % 3; other < 90; other += 3)
      classmates += groups[other] == groups[row];
    misplaced +=
        classmates < 15 || std::ranges::count(groups, groups[row]) > 40;
  }
  EXPECT_LE(misplaced, 9);
  EXPECT_GE(CountContradictions(groups, supervision), wrong);
}

TEST(GroupsTest, PairsExtendAClassButNeverJoinTwo) {
  const std::vector<uint32_t> groups =
      FindGroups(4, {.pairs = {{0, 2, true}, {3, 1, true}},
                     .labelled = {{0, 7}, {1, 7}, {2, 8}}});
  EXPECT_EQ(groups[3], groups[0]);
  EXPECT_NE(groups[2], groups[0]);
}

TEST(HoldOutTest,
     AnchorsStayHeldOutAsJudgementsArriveAndTrainingNeverSeesThem) {
  Scene scene(500);
  std::set<uint32_t> held;
  for (uint32_t round = 0; round < 3; ++round) {
    scene.JudgeResults(*scene.baselines.raw, 100 * round, 100 * (round + 1));
    const auto [kept, withheld] =
        HoldOut(scene.examples, UsableSupervision(scene.examples));
    for (const JudgedPair& pair : withheld.pairs) held.insert(pair.anchor);
    EXPECT_NEAR(held.size(), 20 * (round + 1), 15);
    for (const JudgedPair& pair : kept.pairs) {
      ASSERT_FALSE(held.contains(pair.anchor) || held.contains(pair.other));
    }
    for (const uint32_t row : kept.rows) ASSERT_FALSE(held.contains(row));
  }
}

TEST(HoldOutTest, CrossFittingWithholdsEachAnchorOnce) {
  Scene scene(500);
  scene.JudgeResults(*scene.baselines.raw, 0, 100);
  scene.examples.labels.assign(500, Examples::kNoLabel);
  std::copy_n(&scene.classes[50], 100, &scene.examples.labels[50]);
  const Supervision all = UsableSupervision(scene.examples);
  std::vector<uint32_t> seen;
  for (const auto& [kept, withheld] :
       CrossFittingSplits(scene.examples, all, Anchors(all))) {
    const std::vector<uint32_t> own = Anchors(withheld);
    EXPECT_GT(own.size(), 25);
    for (const JudgedPair& pair : kept.pairs) {
      ASSERT_FALSE(std::ranges::binary_search(own, pair.anchor) ||
                   std::ranges::binary_search(own, pair.other));
    }
    seen.insert(seen.end(), own.begin(), own.end());
  }
  EXPECT_THAT(seen, testing::UnorderedElementsAreArray(Anchors(all)));
}

TEST(SuggestTest, NeverRepeatsAPairAndTeachesTheLearner) {
  Scene scene(1000);
  const auto vectors = VectorsOf(scene.examples);
  std::set<std::pair<uint32_t, uint32_t>> seen;
  for (uint64_t round = 0; round < 4; ++round) {
    const auto suggestions =
        SuggestPairs(scene.examples, scene.baselines, 200, 0, {}).value();
    ASSERT_EQ(suggestions.size(), 200);
    for (const auto& [a, b, distance] : suggestions) {
      ASSERT_TRUE(a != b && seen.insert(std::minmax(a, b)).second);
      ASSERT_EQ(distance, scene.baselines.raw->distance()(Row(vectors, a),
                                                          Row(vectors, b)));
      scene.examples.pairs.push_back(
          {a, b, scene.classes[a] == scene.classes[b]});
    }
  }
  EXPECT_GT(scene.Precision(*scene.Train(QuickOptions()).value().model),
            scene.Precision(*scene.baselines.raw) + 0.2);
}

TEST(SuggestTest, ASmallCollectionGivesEveryPairThatIsLeft) {
  for (const size_t items : {0, 1, 2, 6}) {
    Scene scene(items);
    if (items > 2) scene.examples.pairs = {{3, 1, true}};
    EXPECT_EQ(SuggestPairs(scene.examples, scene.baselines, 100, 0, {})
                  .value()
                  .size(),
              items * (items - 1) / 2 - scene.examples.pairs.size());
    EXPECT_TRUE(
        FailsWith(SuggestPairs(scene.examples, scene.baselines, 0, 0, {}),
                  absl::StatusCode::kInvalidArgument, "1 to 10000"));
  }
}

}  // namespace
}  // namespace nearbound::learner
