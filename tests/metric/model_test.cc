#include "metric/model.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_replace.h"
#include "metric/model_file.h"
#include "tests/support/support.h"

namespace nearbound {
namespace {

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

ModelParameters Residual(size_t d, size_t h, size_t m) {
  return {.input_dimension = d,
          .center = GaussianValues(d, 1),
          .scale = GaussianValues(d, 2),
          .weights = GaussianValues(d * h, 3),
          .hidden = GaussianValues(d * m, 4),
          .hidden_bias = GaussianValues(m, 5),
          .hidden_output = GaussianValues(m * h, 6),
          .radius = 2.3F,
          .distance = {Restriction::kIsru, 1, 0.3F},
          .calibration = {.by_distance = {{0.1F, 0.5F}, {0.9F, 0.1F}}}};
}

// Doubles its input where the first value is 3 or more, and halves it up to 2.
ModelParameters Localized() {
  const MatchRegression part{std::vector(Neighborhood::kFeatures, 0.5F),
                             {{0, 1}, {1, 0}}};
  return {.input_dimension = 2,
          .center = {1, 0},
          .weights = {2, 0, 0, 2},
          .region = {1, 0},
          .region_bias = -1,
          .base_scale = 0.5F,
          .calibration = {part, part}};
}

std::vector<double> SlowEmbed(const ModelParameters& model, const float* x,
                              size_t h) {
  const size_t m = model.hidden_bias.size();
  std::vector<double> out(h);
  std::vector<double> units(model.hidden_bias.begin(), model.hidden_bias.end());
  for (size_t i = 0; i < model.input_dimension; ++i) {
    const double z = (double{x[i]} - model.center[i]) * model.scale[i];
    for (size_t j = 0; j < h; ++j) out[j] += z * model.weights[i * h + j];
    for (size_t j = 0; j < m; ++j) units[j] += z * model.hidden[i * m + j];
  }
  double squares = 0;
  for (size_t j = 0; j < h; ++j) {
    for (size_t i = 0; i < m; ++i)
      out[j] += std::max(units[i], 0.0) * model.hidden_output[i * h + j];
    squares += out[j] * out[j];
  }
  for (double& value : out) value *= model.radius / std::sqrt(squares);
  return out;
}

TEST(ModelTest, EmbedsAsDefinedAndAlikeInAnyBatchOnEveryTarget) {
  ForEachSimdTarget([] {
    const size_t d = 13;
    for (const size_t h : {1, 3, 4, 17, 64, 151}) {
      const auto model = Model::Create(Residual(d, h, 9)).value();
      const auto rows = GaussianValues(61 * d, 7);
      const auto batch = model->Embed(rows);
      for (size_t row = 0; row < 61; ++row) {
        const auto alone = model->Embed({&rows[row * d], d});
        const auto expected = SlowEmbed(model->parameters(), &rows[row * d], h);
        for (size_t j = 0; j < h; ++j) {
          ASSERT_EQ(alone[j], batch[row * h + j]) << "h " << h;
          ASSERT_NEAR(alone[j], expected[j], 1e-4) << "h " << h;
        }
      }
    }
  });
}

TEST(ModelTest, BlendsIntoTheBaseMetricOutsideItsRegion) {
  const auto model = Model::Create(Localized()).value();
  EXPECT_THAT(model->Embed(std::vector<float>{5, 4, 2.5F, 4, -1, 4}),
              testing::ElementsAre(8, 8, 1.875F, 5, -1, 2));
  ModelParameters narrow = Localized();
  narrow.weights = {1, 1};
  EXPECT_TRUE(FailsWith(Model::Create(narrow), kInvalid, "as many outputs"));
}

TEST(ModelTest, UntrainedReportsTheBaseMetric) {
  const auto between = [](BaseMetric metric) {
    const auto model = Model::Untrained(2, metric);
    return model->distance()(model->Embed(std::vector<float>{3, 4}),
                             model->Embed(std::vector<float>{6, 0}));
  };
  EXPECT_FLOAT_EQ(between(BaseMetric::kEuclidean), 5);
  EXPECT_FLOAT_EQ(between(BaseMetric::kCosine), 1 - 0.6F);
  EXPECT_FLOAT_EQ(between(BaseMetric::kDot), -18);
}

TEST(ModelTest, StaysFiniteOnZeroAndHugeInput) {
  ModelParameters parameters = Residual(4, 4, 4);
  parameters.center.clear();
  parameters.scale.assign(4, kMaxMagnitude);
  parameters.hidden_bias.assign(4, 0);
  const auto model = Model::Create(parameters).value();
  EXPECT_THAT(model->Embed(std::vector<float>(4, 0)), testing::Each(0));
  for (const float value : model->Embed(std::vector<float>(4, kMaxMagnitude))) {
    EXPECT_TRUE(std::isfinite(value));
  }
}

TEST(ModelTest, RefusesUnsoundParameters) {
  ModelParameters parameters = Residual(4, 3, 2);
  parameters.weights[5] = NAN;
  EXPECT_TRUE(FailsWith(Model::Create(parameters), kInvalid, "weights[5]"));
  parameters.center.pop_back();
  EXPECT_TRUE(
      FailsWith(Model::Create(parameters), kInvalid, "center has 3 values"));
}

TEST(CalibrationTest, ACurveInterpolatesBetweenKnots) {
  Calibration curve{.by_distance = {{0.2F, 0.6F}, {0.9F, 0.1F}}};
  EXPECT_FLOAT_EQ(curve.Probability(0, {}), 0.9F);
  EXPECT_FLOAT_EQ(curve.Probability(0.4F, {}), 0.5F);
  EXPECT_FLOAT_EQ(curve.Probability(1, {}), 0.1F);
  curve.by_distance.probabilities = {0.1F, 0.9F};
  EXPECT_TRUE(FailsWith(curve.Validate(), kInvalid, "point 1"));
}

TEST(CalibrationTest, ProbabilitiesNeverRiseAlongAQuerysResults) {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    const auto positive = [&](size_t count, uint32_t stream) {
      std::vector<float> values = GaussianValues(count, 3 * seed + stream);
      for (float& value : values) value = std::abs(value);
      return values;
    };
    const Calibration calibration{
        {positive(Neighborhood::kFeatures, 0), {{0, 0.3F, 1}, {1, 0.5F, 0}}},
        {positive(Neighborhood::kFeatures, 1), {{0, 1}, {1, 0}}}};
    std::vector<float> distances = positive(1 + seed % 30, 2);
    distances.resize(distances.size() + seed % 13);  // Copies of the query.
    std::ranges::sort(distances);
    const Neighborhood neighborhood(distances);
    float last = 1;
    for (const float distance : distances) {
      const float chance = calibration.Probability(distance, neighborhood);
      ASSERT_TRUE(chance >= 0 && chance <= last) << "seed " << seed;
      ASSERT_TRUE(distance > 0 || chance == 1) << "seed " << seed;
      last = chance;
    }
  }
  EXPECT_TRUE(FailsWith(Calibration{.near = {.weights = {1, 2}}}.Validate(),
                        kInvalid, "finite weights"));
}

TEST(ModelFileTest, RoundTripsExactly) {
  for (const auto& model : {Model::Create(Residual(5, 3, 2)).value(),
                            Model::Create(Localized()).value(),
                            Model::Untrained(7, BaseMetric::kCosine),
                            Model::Untrained(7, BaseMetric::kDot)}) {
    const auto read = ReadModelFile(WriteModelFile(*model));
    ASSERT_OK(read);
    EXPECT_TRUE((*read)->parameters() == model->parameters());
  }
}

TEST(ModelFileTest, RefusesEveryTruncationAndANewerVersion) {
  const std::string file =
      WriteModelFile(*Model::Create(Residual(5, 3, 2)).value());
  for (size_t length = 0; length < file.size(); ++length) {
    ASSERT_TRUE(
        FailsWith(ReadModelFile(file.substr(0, length)), kInvalid, "cut short"))
        << length;
  }
  EXPECT_TRUE(FailsWith(ReadModelFile(absl::StrReplaceAll(
                            file, {{R"("version":"1")", R"("version":"3")"}})),
                        kInvalid, "upgrade Nearbound"));
}

}  // namespace
}  // namespace nearbound
