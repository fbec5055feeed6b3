// Training where the base metric is the dot product.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "tests/support/support.h"
#include "tests/training/scene.h"
#include "training/feedback/suggest.h"

namespace nearbound::learner {
namespace {

void UseDot(Scene& scene) {
  scene.baselines.raw = scene.baselines.live =
      Model::Untrained(scene.examples.dimension, BaseMetric::kDot);
}

// Users and items, as a recommender has them. An item's length is its
// popularity. A user likes the kLiked items of the greatest product over the
// first `useful` columns; any others mislead.
class Shop {
 public:
  static constexpr uint32_t kItems = 2000;
  static constexpr uint32_t kUsers = 700;
  static constexpr uint32_t kJudgingUsers = 400;
  static constexpr size_t kLiked = 30;

  // `fickleness` is the deviation of a taste that no column shows.
  Shop(size_t dimension, size_t useful, float fickleness, uint32_t seed)
      : scene_(kItems + kJudgingUsers, seed, dimension) {
    Random random(seed);
    rows_ = GaussianMatrix(kItems + kUsers, dimension, 1, random);
    rows_.array().colwise() *=
        GaussianMatrix(kItems + kUsers, 1, 0.4F, random).col(0).array().exp();
    scene_.examples.vectors = ToVector(rows_.topRows(kItems + kJudgingUsers));
    scene_.examples.item_count = scene_.examples.collection_size = kItems;
    UseDot(scene_);
    Matrix tastes = rows_.bottomRows(kUsers).leftCols(useful);
    NormalizeRows(tastes, 1);
    liked_ = Best(tastes * rows_.topRows(kItems).leftCols(useful).transpose() +
                      GaussianMatrix(kUsers, kItems, fickleness, random),
                  kLiked);
  }

  Scene& scene() { return scene_; }

  void JudgeResults(uint32_t users = kJudgingUsers) {
    const auto results = Search(*scene_.baselines.raw);
    for (uint32_t user = 0; user < users; ++user) {
      for (const uint32_t item : results[user]) {
        scene_.examples.pairs.push_back(
            {kItems + user, item, Likes(user, item)});
      }
    }
  }

  // One liked item for each user, wherever the search ranks it.
  void AddPurchases() {
    for (uint32_t user = 0; user < kJudgingUsers; ++user) {
      scene_.examples.pairs.push_back(
          {kItems + user, liked_[user][user % kLiked], true});
    }
  }

  // In the precision of the users who judged nothing.
  double Gain(const Model& model) const {
    return Precision(model) - Precision(*scene_.baselines.raw);
  }

 private:
  using Lists = std::vector<std::vector<uint32_t>>;

  static Lists Best(const Matrix& scores, size_t k) {
    Lists lists;
    for (Eigen::Index user = 0; user < scores.rows(); ++user) {
      std::vector<uint32_t>& order = lists.emplace_back(kItems);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::partial_sort(
          order, order.begin() + k, std::greater(),
          [&](uint32_t item) { return scores(user, item); });
      order.resize(k);
    }
    return lists;
  }

  bool Likes(uint32_t user, uint32_t item) const {
    return std::ranges::count(liked_[user], item) > 0;
  }

  Lists Search(const Model& model) const {
    const Matrix embedded = Embed(model, rows_);
    Matrix scores(kUsers, kItems);
    for (uint32_t user = 0; user < kUsers; ++user) {
      for (uint32_t item = 0; item < kItems; ++item) {
        scores(user, item) = -model.distance()(Row(embedded, kItems + user),
                                               Row(embedded, item));
      }
    }
    return Best(scores, 10);
  }

  double Precision(const Model& model) const {
    const Lists results = Search(model);
    double hits = 0;
    for (uint32_t user = kJudgingUsers; user < kUsers; ++user) {
      for (const uint32_t item : results[user]) hits += Likes(user, item);
    }
    return hits / (10 * (kUsers - kJudgingUsers));
  }

  Scene scene_;
  Matrix rows_;
  Lists liked_;
};

TEST(DotTest, TheCoordinatesStartIsTheBaseMetric) {
  Shop shop(16, 16, 0.3, 1);
  shop.AddPurchases();
  // A start that centred these would change their ranking.
  for (float& value : shop.scene().examples.vectors) value += 1;
  const auto model = shop.scene()
                         .Train({.start = Start::kCoordinates,
                                 .normalize = false,
                                 .steps = 0,
                                 .dot_product = true})
                         .value()
                         .model;
  EXPECT_NEAR(shop.Gain(*model), 0, 1e-3);
}

TEST(DotTest, LearnsWhatMisleadsAndKeepsPopularity) {
  for (const bool purchases : {false, true}) {
    Shop shop(16, 8, 0.3, 1);
    purchases ? shop.AddPurchases() : shop.JudgeResults();
    const TrainingResult result = shop.scene().Train().value();
    EXPECT_TRUE(result.promote) << result.report.explanation;
    EXPECT_TRUE(result.model->distance().is_dot());
    EXPECT_GT(shop.Gain(*result.model), 0.15);
    EXPECT_LT(result.report.raw.histogram.start, 0);
    const auto again = shop.scene().Train(PinAll(result.report.recipe, 0));
    EXPECT_EQ(again.value().model->parameters().weights,
              result.model->parameters().weights);
  }
}

TEST(DotTest, AModelThatLosesToTheDotProductStaysOut) {
  for (const bool purchases : {false, true}) {
    Shop shop(16, 16, 0.3, 2);
    purchases ? shop.AddPurchases() : shop.JudgeResults(150);
    EXPECT_FALSE(shop.scene().Train().value().promote);
    const auto bounded = shop.scene().Train({.dot_product = false}).value();
    EXPECT_LT(shop.Gain(*bounded.model), -0.3);
    EXPECT_FALSE(bounded.promote);
  }
}

TEST(DotTest, ADistanceWinsWhereLengthsMislead) {
  Scene scene(1000);
  for (float& value : scene.examples.vectors) value += 2;
  scene.queries.array() += 2;
  UseDot(scene);
  scene.examples.labels = scene.classes;
  const TrainingResult result = scene.Train({.steps = 200}).value();
  EXPECT_TRUE(result.promote);
  EXPECT_FALSE(result.model->distance().is_dot());
  EXPECT_GT(scene.Precision(*result.model),
            scene.Precision(*scene.baselines.raw) + 0.4);
}

TEST(DotTest, EveryLossLearnsADotProductWithProbabilities) {
  using enum Loss;
  Scene scene(1000);
  UseDot(scene);
  scene.examples.labels = scene.classes;
  for (const Loss loss :
       {kContrastive, kTriplet, kNPair, kProxyAnchor, kNeighborhood}) {
    SCOPED_TRACE(static_cast<int>(loss));
    TrainingOptions options = QuickOptions();
    options.loss = loss;
    options.restriction.reset();
    options.dot_product = true;
    const auto model = scene.Train(options).value().model;
    const double precision = scene.Precision(*model);
    EXPECT_GT(precision, scene.Precision(*scene.baselines.raw) + 0.1);
    double expected = 0;
    for (const Scene::Results& results : scene.Search(*model, 10)) {
      const Neighborhood neighborhood(results.distances, model->distance());
      for (const float distance : results.distances) {
        expected += model->calibration().Probability(distance, neighborhood);
      }
    }
    EXPECT_NEAR(expected / (10 * scene.queries.rows()), precision, 0.1);
  }
}

TEST(DotTest, ALocalizedModelKeepsTheDotProductElsewhere) {
  Scene scene(1500);
  UseDot(scene);
  scene.JudgeResults(*scene.baselines.raw, 0, 200);
  std::erase_if(scene.examples.pairs,
                [](const JudgedPair& pair) { return pair.other >= 1000; });
  for (size_t row = 1000; row < 1500; ++row)
    scene.examples.vectors[row * 12 + 11] += 30;
  const TrainingResult result = scene.Train().value();
  ASSERT_TRUE(result.report.recipe.localize);
  ASSERT_TRUE(result.model->distance().is_dot());
  const Matrix unjudged = VectorsOf(scene.examples).bottomRows(500);
  EXPECT_TRUE(Embed(*result.model, unjudged)
                  .isApprox(unjudged * result.model->parameters().base_scale));
}

TEST(DotTest, SuggestionsAreSpreadOverShortItemsToo) {
  Shop shop(16, 16, 0.3, 1);
  Scene& scene = shop.scene();
  ModelParameters live = scene.baselines.raw->parameters();
  live.scale.assign(16, 2);
  scene.baselines = {scene.baselines.raw, Model::Create(live).value(), 1};
  const auto vectors = VectorsOf(scene.examples);
  std::set<uint32_t> partners;
  const auto suggestions =
      SuggestPairs(scene.examples, scene.baselines, 200, 1, {}).value();
  for (const auto& [a, b, distance] : suggestions) {
    EXPECT_NEAR(distance, -4 * vectors.row(a).dot(vectors.row(b)), 1e-3);
    partners.insert(b);
  }
  EXPECT_GT(partners.size(), 70);
}

TEST(DotTest, OptionsAtOddsWithADotProductAreRefused) {
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  Scene scene(200);
  scene.examples.labels = scene.classes;
  EXPECT_TRUE(FailsWith(scene.Train({.dot_product = true}), kInvalid,
                        "whose metric is dot"));
  UseDot(scene);
  EXPECT_TRUE(FailsWith(
      scene.Train({.restriction = Restriction::kTanh, .dot_product = true}),
      kInvalid, "no restriction"));
  EXPECT_TRUE(FailsWith(scene.Train({.localize = true, .dot_product = false}),
                        kInvalid, "localized model of a dot"));
}

}  // namespace
}  // namespace nearbound::learner
