#include "training/gate/gate.h"

#include <cmath>

#include "tests/support/support.h"
#include "tests/training/scene.h"
#include "training/clicks/interpret.h"

namespace nearbound::learner {
namespace {

MATCHER_P(Covers, truth, "") {
  if (!arg) return false;
  *result_listener << arg->value << " (" << arg->low << " to " << arg->high
                   << "), against " << truth;
  return arg->low <= truth && truth <= arg->high;
}

class GateTest : public testing::Test {
 protected:
  // The Euclidean distance, with the first columns and the noise weighted.
  static std::shared_ptr<const Model> Weighted(std::vector<float> scale,
                                               float noise) {
    scale.resize(12, noise);
    return Model::Create({.input_dimension = 12,
                          .scale = scale,
                          .distance = {Restriction::kNone}})
        .value();
  }

  TrainingReport Judge(const Model& candidate) {
    TrainingReport report;
    const Supervision all =
        Interpret(scene_.examples, scene_.baselines, {})->supervision;
    EXPECT_OK(RunGate(scene_.examples, scene_.baselines, all, all,
                      {Model::Create(candidate.parameters()).value()}, {},
                      report));
    return report;
  }

  double TrueGain(const Model& candidate) const {
    return scene_.Ndcg(candidate) - scene_.Ndcg(*scene_.baselines.live);
  }

  Scene scene_{2000};
  const std::shared_ptr<const Model> good_ = Weighted({1, 1, 1}, 0.3F);
};

TEST_F(GateTest, PromotesABetterModelThoughFewOfItsResultsWereJudged) {
  scene_.JudgeResults(*scene_.baselines.raw, 0, 150);
  const TrainingReport report = Judge(*good_);
  EXPECT_EQ(report.verdict, Verdict::kBetter);
  // Results that nobody judged do not get the benefit of the doubt.
  const double truth = TrueGain(*good_);
  EXPECT_THAT(report.gain.value_or(Interval()).value,
              testing::AllOf(testing::Gt(truth / 2), testing::Lt(truth)));
}

TEST_F(GateTest, FlippedLabelsShrinkTheGainButDoNotHideIt) {
  scene_.JudgeResults(*scene_.baselines.raw, 0, 600);
  Random random(1);
  for (JudgedPair& pair : scene_.examples.pairs) {
    pair.similar = pair.similar != (random() % 5 == 0);
  }
  const TrainingReport report = Judge(*good_);
  EXPECT_EQ(report.verdict, Verdict::kBetter);
  // Each result is judged a match with the chance 0.2 + 0.6 · truth.
  const double as_judged = 0.6 * TrueGain(*good_);
  EXPECT_THAT(
      report.gain.value_or(Interval()).value,
      testing::AllOf(testing::Gt(as_judged / 2), testing::Lt(as_judged)));
}

TEST_F(GateTest, DoubtsAModelThatSortsTheJudgedResultsButConfusesOthers) {
  // It mends the live model's mistakes, and makes a kind that nobody judged.
  scene_.baselines.live = Weighted({0.3F, 0.3F, 3}, 0.5F);
  scene_.JudgeResults(*scene_.baselines.live, 0, 600);
  const auto confused = Weighted({1, 1, 0}, 0);
  ASSERT_LT(scene_.Precision(*confused), 0.5);
  const TrainingReport report = Judge(*confused);
  EXPECT_GT(report.candidate.auc, 0.8);
  EXPECT_GT(report.prediction_error, 0.1);
  EXPECT_LT(report.gain.value_or(Interval{1, 1}).low,
            report.gain.value_or(Interval()).value / 2);
}

TEST_F(GateTest, IntervalsCoverTheGainsOfBetterAndWorseModels) {
  int covered = 0;
  for (uint32_t seed = 0; seed < 30; ++seed) {
    scene_ = Scene(1500, seed);
    scene_.JudgeResults(*scene_.baselines.raw, 0, 80);
    std::vector<float> scale = GaussianValues(12, seed, 0.5F);
    for (float& value : scale) value = std::exp(value);
    const auto candidate = Weighted(scale, 0);
    covered +=
        testing::Value(Judge(*candidate).gain, Covers(TrueGain(*candidate)));
  }
  EXPECT_GE(covered, 24);
}

TEST_F(GateTest, RefusesAWorseModelThatTheAucPrefers) {
  // It sheds noise, but confuses classes that the live model keeps apart.
  const auto worse = Weighted({1, 1, 0.15F}, 0.1F);
  scene_.baselines.live = good_;
  scene_.JudgeResults(*good_, 0, 300);
  ASSERT_LT(scene_.Precision(*worse), scene_.Precision(*good_) - 0.03);
  const TrainingReport report = Judge(*worse);
  EXPECT_GT(report.candidate.auc, report.live.auc);
  EXPECT_NE(report.verdict, Verdict::kBetter) << report.explanation;
}

TEST_F(GateTest, AllowsForACollectionLargerThanItsSample) {
  scene_.JudgeResults(*scene_.baselines.raw, 0, 40);
  Examples& examples = scene_.examples;
  examples.item_count = 100;  // The others remain only where judged.
  EXPECT_EQ(Judge(*good_).verdict, Verdict::kBetter);
  EXPECT_NE(Judge(*Weighted({0.3F, 0.3F, 0.3F}, 1)).verdict, Verdict::kBetter);
}

TEST_F(GateTest, ClicksOnTheLiveResultsCanPromoteAChallenger) {
  scene_.JudgeResults(*scene_.baselines.raw, 0, 150);
  std::erase_if(scene_.examples.pairs,
                [](const JudgedPair& pair) { return !pair.similar; });
  const TrainingReport report = Judge(*good_);
  EXPECT_EQ(report.verdict, Verdict::kBetter) << report.explanation;
  EXPECT_NE(Judge(*Weighted({0, 0, 0}, 0)).verdict, Verdict::kBetter);
}

TEST_F(GateTest, SaysWhatWouldHelpWhenFewAnchorsAreHeldOut) {
  scene_.JudgeResults(*scene_.baselines.raw, 0, 3);
  const TrainingReport report = Judge(*good_);
  EXPECT_EQ(report.verdict, Verdict::kNotEnoughEvidence);
  EXPECT_THAT(report.explanation, testing::HasSubstr("more queries"));
}

TEST(StandInTest, LetEveryQueryTestifyThatTheLiveModelHasNotSeen) {
  Scene scene(1000);
  scene.JudgeResults(*scene.baselines.raw, 0, 30);
  const Split split =
      HoldOut(scene.examples, UsableSupervision(scene.examples));
  const size_t held_out = Anchors(split.withheld).size();
  const TrainingResult first = scene.Train().value();
  EXPECT_GE(first.report.counts.held_out_anchors, 22);
  EXPECT_GT(scene.Precision(*first.model),
            scene.Precision(*scene.baselines.raw));
  EXPECT_TRUE(first.promote) << first.report.explanation;

  scene.baselines = {scene.baselines.raw, first.model, 1};
  EXPECT_EQ(scene.Train().value().report.counts.held_out_anchors, held_out);
  // It cannot have learned from queries that were judged after it.
  scene.JudgeResults(*first.model, 30, 70);
  EXPECT_EQ(scene.Train(QuickOptions()).value().report.counts.held_out_anchors,
            held_out + 40);
}

}  // namespace
}  // namespace nearbound::learner
