// Learning from simulated clicks.
#include <algorithm>
#include <array>
#include <cmath>

#include "tests/support/support.h"
#include "tests/training/scene.h"
#include "training/clicks/interpret.h"
#include "training/gate/logistic.h"
#include "training/gate/score_models.h"

namespace nearbound::learner {
namespace {

using testing::HasSubstr;

constexpr uint32_t kItems = 1500;
constexpr uint32_t kFavorites = 5;  // The first rows.

// The chances of a click on a result that is examined.
struct Person {
  double match = 0.8;
  double other = 0.1;
  // Whether they read down to their first click on a match. Otherwise they
  // examine a result with a chance of 1 / rank.
  bool cascade = false;
};

class ClicksTest : public testing::Test {
 protected:
  bool Happens(double chance) {
    return std::bernoulli_distribution(chance)(random_);
  }
  bool Match(uint32_t a, uint32_t b) const {
    return scene_.classes[a] == scene_.classes[b];
  }

  // Of the live model's ten results, for the first `queries` rows.
  std::vector<ClickedSearch> Browse(uint32_t queries, int times,
                                    const Person& person = {}) {
    Scene judged = scene_;
    judged.examples.pairs.clear();
    judged.JudgeResults(*scene_.baselines.live, 0, queries);
    const std::span<const JudgedPair> pairs = judged.examples.pairs;
    std::vector<ClickedSearch> searches;
    for (uint32_t i = 0; i < queries * times; ++i) {
      ClickedSearch& search = searches.emplace_back();
      search.query = i % queries;
      search.model_version = scene_.baselines.live_version;
      bool satisfied = false;
      for (const JudgedPair& pair : pairs.subspan(10 * search.query, 10)) {
        const double examined =
            person.cascade ? !satisfied : 1.0 / (search.shown.size() + 1);
        const bool clicked =
            Happens(examined * (pair.similar ? person.match : person.other));
        satisfied |= clicked && pair.similar;
        search.shown.push_back({pair.other, clicked});
      }
    }
    return searches;
  }

  Interpretation Interpreted() const {
    return Interpret(scene_.examples, scene_.baselines, {}).value();
  }

  // Of the true precision.
  double Gain(const TrainingResult& result) const {
    return scene_.Precision(*result.model) -
           scene_.Precision(*scene_.baselines.raw);
  }

  double GainFromJudgements(uint32_t queries) const {
    Scene judged(kItems);
    judged.JudgeResults(*judged.baselines.raw, 0, queries);
    return Gain(judged.Train(QuickOptions()).value());
  }

  void ExpectMostOfTheGain(const TrainingResult& result, uint32_t queries) {
    EXPECT_TRUE(result.promote) << result.report.explanation;
    EXPECT_GT(Gain(result), 0.5 * GainFromJudgements(queries));
  }

  Scene scene_{kItems};
  Random random_{1};
};

TEST_F(ClicksTest, GiveMostOfTheGainOfJudgementsButNoProbabilities) {
  for (const bool cascade : {false, true}) {
    SCOPED_TRACE(cascade);
    scene_.examples.searches = Browse(800, 20, {.cascade = cascade});
    const TrainingResult result = scene_.Train(QuickOptions()).value();
    ExpectMostOfTheGain(result, 800);
    EXPECT_EQ(result.report.counts.searches, 16000);
    EXPECT_EQ(result.report.counts.held_out_judgements, 0);
    EXPECT_THAT(result.report.explanation, HasSubstr("clicks"));
    EXPECT_EQ(result.model->parameters().calibration, Calibration());
  }
}

TEST_F(ClicksTest, BeliefsAreRightAtEveryRank) {
  scene_.examples.searches = Browse(800, 10);
  const Interpretation known = Interpreted();
  ASSERT_EQ(known.supervision.shown.size(), 8000);
  std::array<double, 10> errors = {};
  for (size_t i = 0; const ShownPair& pair : known.supervision.shown) {
    errors[i++ % 10] += pair.belief.chance - Match(pair.anchor, pair.other);
  }
  for (const double error : errors) EXPECT_NEAR(error / 800, 0, 0.12);

  double strays = 0;
  for (const ClickedSearch& search : scene_.examples.searches) {
    for (const auto [row, clicked] : search.shown) {
      strays += clicked && !Match(search.query, row);
    }
  }
  EXPECT_NEAR(known.counts.stray_clicks, strays, 0.3 * strays);
}

TEST_F(ClicksTest, AnItemThatEveryoneClicksIsNobodysMatch) {
  scene_.examples.searches = Browse(800, 20);
  for (ClickedSearch& search : scene_.examples.searches) {
    if (!Happens(0.3)) continue;
    const uint32_t favorite = kItems - 1 - random_() % kFavorites;
    search.shown.insert(search.shown.begin() + random_() % 10,
                        {favorite, Happens(0.5)});
  }
  const Interpretation known = Interpreted();
  EXPECT_LT(std::ranges::count_if(known.supervision.pairs,
                                  [&](const JudgedPair& pair) {
                                    return pair.other >= kItems - kFavorites &&
                                           pair.similar &&
                                           !Match(pair.anchor, pair.other);
                                  }),
            40);
  ExpectMostOfTheGain(scene_.Train(QuickOptions()).value(), 800);
}

TEST_F(ClicksTest, ClickedOverSkippedIsPromotedAsPairsOrTriplets) {
  std::vector<JudgedPair> pairs;
  std::vector<JudgedTriplet> triplets;
  for (const ClickedSearch& search : Browse(kItems, 1)) {
    std::vector<uint32_t> skipped;
    size_t sent = 0;
    for (const auto [row, clicked] : search.shown) {
      if (!clicked) {
        skipped.push_back(row);
        continue;
      }
      pairs.push_back({search.query, row, true});
      while (sent < skipped.size()) {
        pairs.push_back({search.query, skipped[sent++], false});
      }
      for (const uint32_t other : skipped) {
        triplets.push_back({search.query, row, other});
      }
    }
  }
  for (const bool as_pairs : {true, false}) {
    SCOPED_TRACE(as_pairs);
    scene_.examples.pairs = as_pairs ? pairs : std::vector<JudgedPair>();
    scene_.examples.triplets =
        as_pairs ? std::vector<JudgedTriplet>() : triplets;
    const TrainingResult result = scene_.Train(QuickOptions()).value();
    EXPECT_GT(result.report.counts.searches, 0);
    EXPECT_TRUE(result.promote) << result.report.explanation;
    EXPECT_GT(Gain(result), 0.1);
  }
}

TEST_F(ClicksTest, JudgedResultsAreNotTakenForClicks) {
  scene_.JudgeResults(*scene_.baselines.raw, 0, 400);
  const Interpretation known = Interpreted();
  EXPECT_EQ(known.supervision.pairs.size(), 4000);
  EXPECT_EQ(known.counts.searches + known.counts.stray_clicks, 0);
}

TEST_F(ClicksTest, StrayPairsWithFavoritesAreLeftOut) {
  for (const ClickedSearch& search : Browse(kItems, 1, {.other = 0})) {
    for (const auto [row, clicked] : search.shown) {
      if (clicked) scene_.examples.pairs.push_back({search.query, row, true});
    }
  }
  const double clean = Gain(scene_.Train(QuickOptions()).value());
  const uint32_t strays = scene_.examples.pairs.size() / 10;
  for (uint32_t i = 0; i < strays; ++i) {
    scene_.examples.pairs.push_back({kFavorites + i, i % kFavorites, true});
  }
  const TrainingResult result = scene_.Train(QuickOptions()).value();
  EXPECT_NEAR(result.report.counts.stray_clicks, strays, 15);
  EXPECT_TRUE(result.promote) << result.report.explanation;
  EXPECT_GT(Gain(result), 0.9 * clean);
}

TEST_F(ClicksTest, ClicksThatGoByPositionAlonePromoteNothing) {
  for (int draw = 0; draw < 5; ++draw) {
    scene_.examples.searches = Browse(600, 3, {.match = 0.5, .other = 0.5});
    const auto result = scene_.Train(QuickOptions());
    EXPECT_FALSE(result.ok() && result->promote) << result->report.explanation;
  }
}

TEST_F(ClicksTest, AWorseModelScoresBelowTheLiveOneThatWasClicked) {
  const auto weighted = [](float noise) {
    std::vector<float> scale(3, 1);
    scale.resize(12, noise);
    return Model::Create({.input_dimension = 12,
                          .scale = scale,
                          .distance = {Restriction::kNone}})
        .value();
  };
  scene_.baselines.live = weighted(0.6F);
  scene_.baselines.live_version = 1;
  scene_.examples.searches = Browse(kItems, 4);
  const std::array models = {weighted(0.9F), weighted(0.2F)};
  const ModelScores scores =
      ScoreModels(scene_.examples, scene_.baselines, 2,
                  [&](size_t i) { return models[i]; }, {})
          .value();
  EXPECT_LT(scores.entries[0].gain.high, 0);
  EXPECT_GT(scores.entries[1].gain.low, 0);
}

TEST_F(ClicksTest, JudgementsOverruleClicksAndGiveProbabilities) {
  scene_.examples.searches = Browse(800, 2);
  scene_.JudgeResults(*scene_.baselines.raw, 0, 200);
  const Interpretation known = Interpreted();
  for (const ShownPair& pair : known.supervision.shown) {
    ASSERT_GE(pair.anchor, 200);
  }
  const TrainingResult result = scene_.Train(QuickOptions()).value();
  EXPECT_TRUE(result.promote) << result.report.explanation;
  EXPECT_NE(result.model->parameters().calibration, Calibration());
}

TEST_F(ClicksTest, SearchesWithoutClicksAreRefused) {
  scene_.examples.searches = Browse(100, 1, {.match = 0, .other = 0});
  const absl::Status status = scene_.Train().status();
  EXPECT_TRUE(absl::IsFailedPrecondition(status));
  EXPECT_THAT(std::string(status.message()), HasSubstr("100 searches have 0"));
}

TEST(LogisticTest, RecoversWeightsFromNoisyReportsOfTheOutcomes) {
  constexpr int kRows = 20'000;
  Random random(1);
  Eigen::MatrixXd features = Eigen::MatrixXd::Ones(kRows, 2);
  features.col(0) = GaussianMatrix(kRows, 1, 1, random).cast<double>();
  const Eigen::VectorXd truth = Eigen::Vector2d(2, -1);
  const Eigen::VectorXd chances = PredictLogistic(features, truth);
  Eigen::VectorXd evidence(kRows);
  for (int i = 0; i < kRows; ++i) {
    const bool outcome = std::bernoulli_distribution(chances[i])(random);
    const bool honest = std::bernoulli_distribution(0.75)(random);
    evidence[i] = std::log(outcome == honest ? 3 : 1 / 3.0);
  }
  const Eigen::VectorXd fitted = FitLogisticToEvidence(features, evidence, 1);
  EXPECT_LT((fitted - truth).norm(), 0.3);
  EXPECT_TRUE(RefitLogistic(features, evidence, fitted).isApprox(fitted, 1e-2));
}

}  // namespace
}  // namespace nearbound::learner
