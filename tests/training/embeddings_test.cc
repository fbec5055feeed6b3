// What users bring: strong vectors of high rank, one match a query, and
// judgements on only some topics.

#include <algorithm>
#include <array>
#include <cmath>

#include "tests/support/support.h"
#include "tests/training/scene.h"
#include "training/feedback/suggest.h"
#include "training/fit/localize.h"
#include "training/gate/score_models.h"

namespace nearbound::learner {
namespace {

using testing::HasSubstr;

double Gain(const Scene& scene, const Model& model) {
  return scene.Ndcg(model) - scene.Ndcg(*scene.baselines.raw);
}

// Classes that lie in 12 of 96 directions, under noise in all of them.
Scene ClassesInNoise(size_t items, uint32_t seed) {
  constexpr size_t kClasses = 40;
  Scene scene(items, seed, 96);
  Random random(seed);
  const Matrix centers = Product(GaussianMatrix(kClasses, 12, 1, random),
                                 GaussianMatrix(12, 96, 0.2F, random));
  const auto draw = [&](std::vector<int32_t>& classes) {
    Matrix rows = GaussianMatrix(classes.size(), 96, 1.1F, random);
    for (size_t i = 0; i < classes.size(); ++i) {
      classes[i] = i % kClasses;
      rows.row(i) += centers.row(classes[i]);
    }
    return rows;
  };
  scene.examples.vectors = ToVector(draw(scene.classes));
  scene.query_classes.resize(1000);
  scene.queries = draw(scene.query_classes);
  return scene;
}

// In each band of probability that holds enough of the first `k` results.
void ExpectProbabilitiesHold(const Scene& scene, const Model& model, size_t k,
                             double tolerance) {
  ASSERT_FALSE(model.calibration().empty());
  struct Band {
    double count = 0;
    double excess = 0;
  };
  std::array<Band, 5> bands = {};
  for (const auto& [distances, matches] : scene.Search(model, k)) {
    const Neighborhood neighborhood(distances);
    for (size_t i = 0; i < k; ++i) {
      const float stated =
          model.calibration().Probability(distances[i], neighborhood);
      Band& band = bands[std::min<size_t>(4, 5 * stated)];
      ++band.count;
      band.excess += stated - static_cast<float>(matches[i]);
    }
  }
  EXPECT_GE(bands[4].count, 100);
  for (size_t i = 0; i < bands.size(); ++i) {
    if (bands[i].count < 100) continue;
    EXPECT_NEAR(bands[i].excess / bands[i].count, 0, tolerance)
        << "k " << k << ", band " << i;
  }
}

TEST(MatchingTest, VectorsOfFullRankThatCannotBeImprovedLoseNothing) {
  for (uint32_t seed = 1; seed <= 3; ++seed) {
    Scene scene = Scene::OfMatches(2400, 400, 2, 0, seed);
    scene.AddMatches(500);
    ASSERT_THAT(scene.Ndcg(*scene.baselines.raw),
                testing::AllOf(testing::Gt(0.6), testing::Lt(0.95)));
    const TrainingResult result = scene.Train().value();
    EXPECT_TRUE(!result.promote || Gain(scene, *result.model) > -0.01)
        << result.report.explanation;
  }
}

TEST(MatchingTest, TheFamilyHoldsTheBaseMetric) {
  Scene scene = Scene::OfMatches(1200, 200, 1.5F, 0);
  scene.AddMatches(100);
  const TrainingResult result = scene
                                    .Train({.start = Start::kCoordinates,
                                            .scale_columns = false,
                                            .normalize = false,
                                            .deviation = 0.1F,
                                            .steps = 0})
                                    .value();
  EXPECT_NEAR(Gain(scene, *result.model), 0, 0.003);
  EXPECT_NE(result.model->distance().restriction, Restriction::kNone);
  EXPECT_FALSE(result.promote);
}

TEST(MatchingTest, LearnsHowMatchesDifferAndReportsATrueFigure) {
  Scene scene = Scene::OfMatches(2400, 200, 1.2F, 1.2F);
  scene.AddMatches(900);
  const TrainingResult result = scene.Train().value();
  EXPECT_GT(Gain(scene, *result.model), 0.2);
  EXPECT_TRUE(result.promote);
  EXPECT_GT(result.model->output_dimension(), 128);
  const TrainingReport& report = result.report;
  EXPECT_EQ(report.measure, Measure::kNdcg);
  EXPECT_NEAR(report.candidate.score.value_or(Interval()).value,
              scene.Ndcg(*result.model), 0.08);
  EXPECT_THAT(report.explanation, HasSubstr("first hit"));
  EXPECT_EQ(scene.Train(PinAll(report.recipe, report.seed))
                .value()
                .model->parameters(),
            result.model->parameters());
}

TEST(MatchingTest, TakesNoMoreOutputsThanTheVectorsNeed) {
  Scene scene = Scene::OfMatches(1600, 48, 0.5F, 1);
  Random random(2);
  const Matrix spread = GaussianMatrix(48, 300, 1, random);
  scene.examples.vectors = ToVector(Product(VectorsOf(scene.examples), spread));
  scene.queries = Product(scene.queries, spread);
  scene.examples.dimension = 300;
  scene.baselines.raw = scene.baselines.live =
      Model::Untrained(300, BaseMetric::kEuclidean);
  scene.AddMatches(500);
  const auto model = scene.Train().value().model;
  EXPECT_LE(model->output_dimension(), 64);
  EXPECT_GT(Gain(scene, *model), 0.1);
}

TEST(MatchingTest, MixingTheQueriesWithTheirResultsIsNoGain) {
  // Two shops, which lie far apart along the first column. Searches filter by
  // shop, so a model that drops the column changes nothing for them.
  Scene scene = Scene::OfMatches(2400, 64, 0.8F, 0);
  for (size_t row = 0; row < 2400; ++row) {
    scene.examples.vectors[row * 64] = row < 1200 ? 40 : 0;
  }
  scene.AddMatches(400);
  const TrainingResult result = scene.Train().value();
  EXPECT_GT(result.report.live.score.value_or(Interval()).value, 0.9);
  EXPECT_FALSE(result.promote) << result.report.explanation;
}

TEST(MatchingTest, ProbabilitiesHoldWhereAQueryHasOneMatch) {
  Scene scene = Scene::OfMatches(2400, 100, 1, 0.5F);
  scene.JudgeResults(*scene.baselines.raw, 0, 900);
  // An unseen query has two copies among the items, and a judged one has one.
  scene.examples.item_count = scene.examples.collection_size = 2200;
  const auto model = scene.Train().value().model;
  ExpectProbabilitiesHold(scene, *model, 10, 0.08);
  EXPECT_EQ(model->calibration().Probability(0, {}), 1);
}

TEST(ClassesTest, ProbabilitiesHoldForTheFirstResultsAndFarBeyond) {
  Scene scene = ClassesInNoise(2800, 1);
  Scene labelled = scene;
  labelled.examples.labels = scene.classes;
  scene.JudgeResults(*scene.baselines.raw, 0, 500);
  const auto from_labels = labelled.Train({.steps = 200}).value().model;
  const auto from_pairs = scene.Train().value().model;
  for (const size_t k : {10, 100}) {
    ExpectProbabilitiesHold(scene, *from_labels, k, 0.07);
    // Most of these results were never judged, and only predicted.
    ExpectProbabilitiesHold(scene, *from_pairs, k, 0.12);
  }
}

TEST(ClassesTest, ATopicThatNobodyJudgedKeepsItsRanking) {
  Scene judged = ClassesInNoise(2000, 1);
  judged.JudgeResults(*judged.baselines.raw, 0, 200);
  // The other topic needs every direction, and lies off to one side.
  Scene other = Scene::OfMatches(1200, 96, 1, 0);
  for (size_t i = 0; i < other.examples.vectors.size(); i += 96) {
    other.examples.vectors[i] += 30;
  }
  other.queries.col(0).array() += 30;
  Scene both(3200, 1, 96);
  both.examples.pairs = judged.examples.pairs;
  std::ranges::copy(
      other.examples.vectors,
      std::ranges::copy(judged.examples.vectors, both.examples.vectors.begin())
          .out);

  const TrainingResult result = both.Train().value();
  EXPECT_TRUE(result.promote);
  EXPECT_NEAR(result.report.unjudged_share, 1200.0 / 3200, 0.05);
  EXPECT_GT(Gain(judged, *result.model), 0.1);
  EXPECT_NEAR(Gain(other, *result.model), 0, 0.005);
  EXPECT_LT(Gain(other, *both.Train({.localize = false}).value().model), -0.03);
  EXPECT_FALSE(judged.Train().value().report.recipe.localize);
}

TEST(ClassesTest, ASmallUnjudgedTopicIsNoticedFromFewQueries) {
  Scene scene = ClassesInNoise(4000, 1);
  scene.JudgeResults(*scene.baselines.raw, 0, 80);
  const auto region = [&] {
    return FindJudgedRegion(scene.examples, *scene.baselines.raw,
                            UsableSupervision(scene.examples))
        .value_or(Region());
  };
  EXPECT_FALSE(region().separate);
  std::erase_if(scene.examples.pairs,
                [](const JudgedPair& pair) { return pair.other >= 3700; });
  for (size_t row = 3700; row < 4000; ++row)
    scene.examples.vectors[row * 96] += 15;
  EXPECT_TRUE(region().separate);
  EXPECT_NEAR(region().unjudged_share, 0.09, 0.04);
}

TEST(ClassesTest, AFewSuggestedPairsNeverOverturnTheDefault) {
  for (uint32_t seed = 1; seed <= 7; ++seed) {
    Scene scene = ClassesInNoise(2000, seed);
    const auto suggestions =
        SuggestPairs(scene.examples, scene.baselines, 200, seed, {}).value();
    for (const auto& [a, b, distance] : suggestions) {
      scene.examples.pairs.push_back(
          {a, b, scene.classes[a] == scene.classes[b]});
    }
    const TrainingResult result = scene.Train({.seed = seed}).value();
    EXPECT_EQ(result.report.recipe.start, Start::kPairs) << seed;
    EXPECT_GT(Gain(scene, *result.model), 0.05) << seed;
  }
}

TEST(ScoreModelsTest, ScoresModelsOnOneScaleWhicheverOthersAreScored) {
  Scene scene(2000);
  scene.JudgeResults(*scene.baselines.raw, 0, 600);
  const auto first = scene.Train(QuickOptions()).value().model;
  scene.baselines = {scene.baselines.raw, first, 1};
  TrainingOptions reseeded = QuickOptions();
  reseeded.seed = 1;
  const std::vector models = {scene.baselines.raw, first,
                              scene.Train(reseeded).value().model};
  const auto score = [&](size_t from) {
    return ScoreModels(scene.examples, scene.baselines, models.size() - from,
                       [&](size_t i) { return models[from + i]; }, {});
  };
  const auto entries = score(0).value().entries;
  EXPECT_LT(entries[0].gain.high, -0.2);
  EXPECT_EQ(entries[1].gain.value, 0);
  EXPECT_NEAR(entries[2].score.value - entries[1].score.value,
              scene.Ndcg(*models[2]) - scene.Ndcg(*models[1]), 0.015);
  EXPECT_EQ(score(2).value().entries[0].score.value, entries[2].score.value);

  scene.examples.pairs.clear();
  EXPECT_TRUE(FailsWith(score(0), absl::StatusCode::kFailedPrecondition,
                        "nothing to score"));
}

TEST(LabelsTest, AFieldOfNearlyAllDistinctValuesIsRefusedAsSuch) {
  Scene scene(1000);
  for (int32_t i = 0; i < 1000; ++i) scene.examples.labels.push_back(i % 980);
  EXPECT_TRUE(FailsWith(scene.Train(), absl::StatusCode::kFailedPrecondition,
                        "nearly all distinct: only 40 of 1000"));
}

TEST(IntervalTest, StaysWithinWhatIsPossible) {
  for (uint32_t seed = 1; seed <= 10; ++seed) {
    Scene scene(300, seed);
    scene.JudgeResults(*scene.baselines.raw, 0, 4 + 2 * seed);
    scene.examples.pairs.front().similar ^= true;
    const TrainingReport report = scene.Train(QuickOptions()).value().report;
    const double live = report.live.score.value_or(Interval()).value;
    const Interval gain = report.gain.value_or(Interval{0, -2, 2});
    EXPECT_GE(live + gain.low, -1e-9) << seed;
    EXPECT_LE(live + gain.high, 1 + 1e-9) << seed;
  }
}

}  // namespace
}  // namespace nearbound::learner
