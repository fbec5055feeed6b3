#include <algorithm>
#include <cmath>

#include "base/thread_pool.h"
#include "tests/support/support.h"
#include "tests/training/scene.h"

namespace nearbound::learner {
namespace {

using absl::StatusCode;
using testing::HasSubstr;

Scene JudgedScene(size_t items = 1000, uint32_t anchors = 200) {
  Scene scene(items);
  scene.JudgeResults(*scene.baselines.raw, 0, anchors);
  return scene;
}

double Gain(const Scene& scene, const TrainingResult& result) {
  return scene.Precision(*result.model) - scene.Precision(*scene.baselines.raw);
}

float DistanceBetween(const Model& model, std::span<const float> a,
                      std::span<const float> b) {
  return model.distance()(model.Embed(a), model.Embed(b));
}

void ExpectFiniteLoss(const TrainingReport& report) {
  EXPECT_FALSE(report.loss_curve.empty());
  for (const LossPoint& point : report.loss_curve)
    EXPECT_TRUE(std::isfinite(point.loss));
}

TEST(TrainTest, LearnsFromPairsWithNoOptionsAndReportsOnIt) {
  const Scene scene = JudgedScene();
  std::vector<double> fractions;
  const TrainingResult result = Train(scene.examples, scene.baselines, {}, {},
                                      [&](double fraction, std::string_view) {
                                        fractions.push_back(fraction);
                                      })
                                    .value();
  EXPECT_GT(Gain(scene, result), 0.3);
  EXPECT_TRUE(result.promote);
  EXPECT_GT(fractions.size(), 4);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));

  const TrainingReport& report = result.report;
  EXPECT_GT(report.trials.size(), 5);
  EXPECT_GT(report.candidate.auc, report.raw.auc);
  EXPECT_LT(report.loss_curve.back().loss, report.loss_curve.front().loss);
  EXPECT_EQ(report.counts.contradictory_judgements, 0);
  const auto again = scene.Train(PinAll(report.recipe, report.seed)).value();
  EXPECT_EQ(again.model->Embed(scene.examples.vectors),
            result.model->Embed(scene.examples.vectors));
}

TEST(TrainTest, TheSeedAloneDecidesTheModel) {
  const Scene scene = JudgedScene(400, 100);
  ThreadPool helpers(2);
  const TrainingOptions options{.seed = 7, .steps = 120};
  const ModelParameters alone =
      scene.Train(options).value().model->parameters();
  EXPECT_EQ(scene.Train(options, Workers(&helpers)).value().model->parameters(),
            alone);
  EXPECT_NE(scene.Train({.seed = 8, .steps = 120}).value().model->parameters(),
            alone);
}

TEST(TrainTest, EveryLossLearnsFromEveryKindOfSupervision) {
  using enum Loss;
  Scene pairs = JudgedScene();
  Scene labels(1000);
  labels.examples.labels = labels.classes;
  Scene triplets(1000);
  for (uint32_t i = 0; i < 900; ++i)
    triplets.examples.triplets.push_back({i, i + 8, i + 1 + i % 7});
  for (const Scene* scene : {&pairs, &labels, &triplets}) {
    for (const Loss loss :
         {kContrastive, kTriplet, kNPair, kProxyAnchor, kNeighborhood}) {
      TrainingOptions options = QuickOptions();
      options.loss = loss;
      const TrainingResult result = scene->Train(options).value();
      EXPECT_GT(Gain(*scene, result), 0.15) << static_cast<int>(loss);
      EXPECT_TRUE(result.promote)
          << static_cast<int>(loss) << result.report.explanation;
    }
  }
}

TEST(TrainTest, EveryRestrictionAndHeadLearnsAndIsKept) {
  using enum Restriction;
  const Scene scene = JudgedScene();
  int turn = 0;
  for (const Restriction restriction :
       {kNone, kSigmoid, kSoftSign, kArctan, kTanh, kIsru}) {
    TrainingOptions options = QuickOptions();
    options.restriction = restriction;
    options.p = 1 + turn % 2;
    options.omega = 2;
    options.head =
        std::array{Head::kDiagonal, Head::kLinear, Head::kResidual}[turn++ % 3];
    options.start = Start::kCoordinates;
    options.output_dimension = options.head == Head::kDiagonal ? 12 : 20;
    const TrainingResult result = scene.Train(options).value();
    EXPECT_GT(Gain(scene, result), 0.2) << turn;
    EXPECT_EQ(result.model->distance(), (Distance{restriction, *options.p, 2}));
    EXPECT_EQ(result.model->output_dimension(), options.output_dimension);
    EXPECT_EQ(result.model->parameters().weights.empty(),
              options.head == Head::kDiagonal);
    EXPECT_EQ(result.model->parameters().hidden.empty(),
              options.head != Head::kResidual);
  }
}

TEST(TrainTest, LearnsFromInlineQueriesOfManyDimensions) {
  Scene scene(900, 1, 400);
  // Only the first twelve columns vary much, but all must be carried along.
  for (const std::span<float> values :
       {std::span(scene.examples.vectors), Values(scene.queries)}) {
    for (size_t i = 0; i < values.size(); ++i)
      values[i] *= i % 400 < 12 ? 1 : 0.01F;
  }
  scene.JudgeResults(*scene.baselines.raw, 700, 900);
  scene.examples.item_count = scene.examples.collection_size = 700;
  const TrainingResult result = scene.Train(QuickOptions()).value();
  EXPECT_GT(Gain(scene, result), 0.15);
  EXPECT_TRUE(result.promote) << result.report.explanation;
}

TEST(TrainTest, RandomPairsGiveNoProbabilities) {
  Scene scene(1000);
  for (uint32_t i = 0; i < 900; ++i) {
    scene.examples.pairs.push_back({i, i + 8, true});
    scene.examples.pairs.push_back({i, i + 1 + i % 7, false});
  }
  EXPECT_TRUE(scene.Train(QuickOptions()).value().model->calibration().empty());
}

TEST(TrainTest, ShuffledLabelsDoNotReplaceAGoodModel) {
  Scene scene = JudgedScene();
  scene.baselines.live = scene.Train(QuickOptions()).value().model;
  Random random(1);
  for (JudgedPair& pair : scene.examples.pairs)
    pair.similar = random() % 2 == 0;
  const TrainingResult result = scene.Train(QuickOptions()).value();
  EXPECT_FALSE(result.promote);
  EXPECT_THAT(result.report.explanation, HasSubstr("contradict"));
}

TEST(TrainTest, StopsWheneverItIsAskedTo) {
  const Scene scene = JudgedScene(300, 100);
  for (const int patience : {0, 3, 30, 300, 1000}) {
    int checks = 0;
    const Workers workers(nullptr, [&] {
      return checks++ < patience ? absl::OkStatus()
                                 : absl::CancelledError("enough");
    });
    EXPECT_TRUE(
        FailsWith(scene.Train({}, workers), StatusCode::kCancelled, "enough"));
  }
}

TEST(TrainTest, RefusesTooLittleSupervisionAndBadOptions) {
  Scene scene = JudgedScene(100, 1);
  EXPECT_TRUE(FailsWith(scene.Train(), StatusCode::kFailedPrecondition,
                        "there are 10 pairs"));
  scene.JudgeResults(*scene.baselines.raw, 1, 5);
  const std::pair<TrainingOptions, const char*> cases[] = {
      {{.p = 3}, "p is 3"},
      {{.learning_rate = NAN}, "learning_rate"},
      {{.similar_margin = 0.5F, .dissimilar_margin = 0.2F}, "must be below"},
      {{.dissimilar_margin = 2}, "dissimilar_margin is 2"},
      {{.head = Head::kDiagonal, .start = Start::kPlain}, "cannot rotate"},
      {{.head = Head::kDiagonal, .output_dimension = 5}, "12 dimensions"}};
  for (const auto& [options, text] : cases) {
    EXPECT_TRUE(
        FailsWith(scene.Train(options), StatusCode::kInvalidArgument, text));
  }
  for (JudgedPair& pair : scene.examples.pairs) pair.similar = false;
  EXPECT_TRUE(FailsWith(scene.Train(), StatusCode::kFailedPrecondition,
                        "add similar pairs"));
}

TEST(FaultTest, SimilarPairsAloneDoNotCollapseTheItems) {
  Scene scene(200);
  for (uint32_t i = 0; i < 50; ++i)
    scene.examples.pairs.push_back({i, i + 80, true});
  for (const std::optional<Loss> loss :
       {std::optional<Loss>(), std::optional(Loss::kContrastive)}) {
    const auto model = scene.Train({.loss = loss}).value().model;
    const auto vectors = VectorsOf(scene.examples);
    std::vector<float> distances;
    for (size_t i = 1; i < 200; ++i) {
      distances.push_back(
          DistanceBetween(*model, Row(vectors, i), Row(vectors, i - 1)));
    }
    EXPECT_GT(Quantile(distances, 0.5), 0.15);
    EXPECT_GT(scene.Precision(*model),
              scene.Precision(*scene.baselines.raw) - 0.02);
  }
}

TEST(FaultTest, ConstantAndDependentColumnsGetNoOutsizedWeight) {
  Scene scene(100, 1, 5);
  for (size_t i = 0; i < 100; ++i) {
    float* row = &scene.examples.vectors[5 * i];
    row[2] = 4;
    row[4] = row[0];
  }
  scene.JudgeResults(*scene.baselines.raw, 0, 6);
  const auto vectors = VectorsOf(scene.examples);
  std::vector<float> query = ToVector(vectors.row(0));
  query[2] = 4.1F;
  for (const Start start :
       {Start::kWhitened, Start::kPlain, Start::kCoordinates, Start::kNeighbors,
        Start::kPairs}) {
    for (const bool scale_columns : {false, true}) {
      const TrainingResult result =
          scene.Train({.start = start, .scale_columns = scale_columns}).value();
      ExpectFiniteLoss(result.report);
      EXPECT_LT(DistanceBetween(*result.model, query, Row(vectors, 0)),
                0.2 * DistanceBetween(*result.model, Row(vectors, 1),
                                      Row(vectors, 0)));
    }
  }
}

TEST(FaultTest, PairsOfEqualVectorsAreSkippedAndCounted) {
  for (const bool similar : {true, false}) {
    Scene scene = JudgedScene(100, 4);
    std::vector<float>& vectors = scene.examples.vectors;
    std::copy_n(&vectors[98 * 12], 12, &vectors[99 * 12]);
    scene.examples.pairs.push_back({97, 97, similar});
    scene.examples.pairs.push_back({98, 99, similar});
    const TrainingResult result = scene.Train().value();
    EXPECT_EQ(result.report.counts.skipped_judgements, 2);
    ExpectFiniteLoss(result.report);
  }
}

TEST(FaultTest, NothingLeftToLearnGivesZeroLossAndSaysSo) {
  Scene scene(80);
  std::vector<float>& vectors = scene.examples.vectors;
  for (size_t i = 0; i < 80; i += 2) vectors[i * 12] += 1000;
  for (uint32_t i = 0; i < 40; ++i) {
    const bool similar = i % 4 < 2;
    scene.examples.pairs.push_back({i, i + (similar ? 40 : 39), similar});
  }
  const TrainingResult automatic = scene.Train().value();
  EXPECT_FALSE(automatic.promote);

  TrainingOptions options = QuickOptions();
  options.loss = Loss::kContrastive;
  options.similar_margin = 0.1F;
  options.dissimilar_margin = 0.2F;
  options.batch_negative_weight = 0;
  const TrainingReport report = scene.Train(options).value().report;
  EXPECT_THAT(report.loss_curve,
              testing::Each(testing::Field(&LossPoint::loss, 0)));
  EXPECT_THAT(report.explanation, HasSubstr("Nothing improved"));
}

TEST(FaultTest, ExtremeScalesZeroVectorsAndAWildRowDoNoHarm) {
  for (const float scale : {1e-12F, 1e12F}) {
    Scene scene = JudgedScene();
    for (float& value : scene.examples.vectors) value *= scale;
    scene.queries *= scale;
    std::fill_n(scene.examples.vectors.begin(), 12, 0);
    std::fill_n(scene.examples.vectors.begin() + 12, 12, kMaxMagnitude);
    for (const bool scale_columns : {false, true}) {
      TrainingOptions options = QuickOptions();
      options.scale_columns = scale_columns;
      EXPECT_GT(Gain(scene, scene.Train(options).value()), 0.2) << scale;
    }
  }
}

TEST(FaultTest, DegenerateCollectionsTrainWithoutAPromotion) {
  Scene same(60);
  std::ranges::fill(same.examples.vectors, 3);
  same.examples.labels = same.classes;
  Scene one_class(200);
  one_class.examples.labels.assign(200, 0);
  Scene one_anchor(60);
  for (uint32_t i = 1; i < 40; ++i)
    one_anchor.examples.pairs.push_back({0, i, i % 8 == 0});
  one_anchor.examples.keys[0] = 0;  // Held out, which leaves nothing to fit.
  for (const Scene* scene : {&same, &one_class, &one_anchor}) {
    EXPECT_FALSE(scene->Train().value().promote);
  }
}

}  // namespace
}  // namespace nearbound::learner
