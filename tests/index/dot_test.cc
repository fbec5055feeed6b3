// The dot product: its codes' bounds, and searches against brute force.

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "index/codes/codec_fit.h"
#include "index/codes/scorer.h"
#include "tests/index/twin.h"

namespace nearbound {
namespace {

constexpr size_t kD = 48;
constexpr size_t kItems = 16000;

std::shared_ptr<const Model> Dot(size_t dimension = kD) {
  return Model::Untrained(dimension, BaseMetric::kDot);
}

// Near a flat of few dimensions, with lengths whose logarithms have the
// deviation `spread`.
std::vector<float> Points(size_t count, uint32_t seed, float spread = 0.5,
                          float scale = 1, float shift = 0) {
  constexpr size_t kLatent = 12;
  static const auto lift = RandomModel(kLatent, kD, 1, 1);
  std::vector<float> values =
      lift->Embed(GaussianValues(count * kLatent, seed));
  const std::vector<float> noise = GaussianValues(count * kD, seed + 1000, 0.1);
  const std::vector<float> logs = GaussianValues(count, seed + 2000);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] =
        (values[i] + noise[i]) * scale * std::exp(spread * logs[i / kD]) +
        shift;
  }
  return values;
}

Space Encoded(std::span<const float> values, CodecParameters parameters) {
  const size_t h = parameters.center.size();
  return EncodeAll(
             {h, Array<float>::View(values)},
             std::make_shared<Codec>(Dot(h)->distance(), std::move(parameters)),
             {})
      .value();
}

void ExpectExact(const Twin& twin, std::span<const float> queries,
                 SearchOptions options = {}) {
  options.exact = true;
  const size_t d = twin.model().input_dimension();
  for (; !queries.empty(); queries = queries.subspan(d)) {
    ASSERT_EQ(twin.Search(queries.first(d), options),
              twin.Expected(queries.first(d), options));
  }
}

TEST(DotCodesTest, ScoresNeverPassTheSafeLimitAndSeldomTheLikelyOne) {
  constexpr size_t kRows = 40;
  constexpr float kScales[] = {0, 1e-40F, 1e-25F, 1e-3F, 1, 1e14F};
  std::mt19937 random(1);
  const auto draw = [&](size_t count, float scale) {
    std::vector<float> values = GaussianValues(count, random());
    for (float& value : values) value *= scale;
    return values;
  };
  size_t pairs = 0;
  size_t unlikely = 0;
  // The step lies in the padding, partly there, and all in the vector.
  for (const size_t h : {1, 3, 55, 64, 300}) {
    for (const float scale : kScales) {
      for (const float query_scale : kScales) {
        for (const float offset : {0.0F, 1.0F, 1e5F}) {
          const std::vector<float> center = draw(h, offset);
          std::vector<float> values = draw(kRows * h, scale);
          for (size_t i = 0; i < values.size(); ++i) values[i] += center[i % h];
          const std::vector<float> query = draw(h, query_scale);
          for (const float step : {0.0F, 1.0F}) {
            const Space space = Encoded(values, {center, step});
            Scorer scorer;
            scorer.SetQuery(space.codec(), query);
            uint32_t safe[kRows];
            uint32_t likely[kRows];
            scorer.Score(space, Sequence(0, kRows), safe,
                         Codec::Rounding::kDown);
            scorer.Score(space, Sequence(0, kRows), likely);
            for (size_t row = 0; row < kRows; ++row, ++pairs) {
              const float distance =
                  space.codec().distance()(query, {&values[row * h], h});
              ASSERT_LE(safe[row], scorer.SafeLimit(distance))
                  << "h " << h << ", scales " << scale << " and " << query_scale
                  << ", offset " << offset << ", step " << step;
              unlikely += likely[row] > scorer.LikelyLimit(distance);
            }
          }
        }
      }
    }
  }
  EXPECT_LT(unlikely, pairs / 200);
}

TEST(DotCodesTest, BytesAndFloatsLinkByTheInvertedDistance) {
  constexpr size_t kRows = 100;
  constexpr float kLift = 4;
  const std::vector<float> values = Points(kRows, 1, 1, 1, 3);
  const auto project = [&](size_t row) {
    std::vector<double> point(&values[row * kD], &values[row * kD] + kD);
    for (double& value : point) value -= 3;
    point.push_back(kLift);
    double square = 0;
    for (const double value : point) square += value * value;
    for (double& value : point)
      value *= std::sqrt(kLift) / std::pow(square, 0.75);
    return point;
  };
  for (const float step : {0.0F, 1.0F}) {
    const Space space = Encoded(
        values,
        {.center = std::vector<float>(kD, 3), .step = step, .lift = kLift});
    uint32_t scores[kRows];
    space.Score(space.code(0), Sequence(0, kRows), scores);
    for (size_t row = 0; row < kRows; ++row) {
      const std::vector<double> a = project(0);
      const std::vector<double> b = project(row);
      double square = 0;
      for (size_t i = 0; i <= kD; ++i) square += std::pow(a[i] - b[i], 2);
      EXPECT_NEAR(std::bit_cast<float>(scores[row]), square, 0.02 * square)
          << row;
    }
  }
}

TEST(DotSearchTest, WalksMeetTheTargetWhateverTheLengthsAndTheQueries) {
  for (const float spread : {0.0F, 1.0F}) {
    SCOPED_TRACE(spread);
    Twin twin(Dot());
    twin.Apply(Numbered(Points(kItems, 1, spread, 1, 2), kD));
    twin.Settle();
    ASSERT_TRUE(twin.stats().measured_recall) << "it scans";
    EXPECT_LT(twin.stats().memory_bytes, kItems * 300) << "the codes are wide";
    for (const float scale : {1e-6F, 1.0F, 1e6F}) {
      EXPECT_GE(twin.Recall(Points(60, 2, spread, scale)), 0.98) << scale;
    }
    EXPECT_GE(twin.Recall(Points(60, 3, spread, 1, -2)), 0.98);
    EXPECT_GE(twin.Recall(Points(20, 5), {.k = 100}), 0.98);
    // These point away from the flat, which the audit must first see.
    for (uint32_t seed = 10; seed < 16; ++seed) {
      for (size_t i = 0; i < 64; ++i)
        twin.Search(GaussianValues(kD, 100 * seed + i));
      ASSERT_OK(twin.index().AuditRecall({}));
    }
    EXPECT_GE(twin.Recall(GaussianValues(200 * kD, 4)), 0.98);
  }
}

TEST(DotSearchTest, HoldsAcrossSegmentsTheTailFiltersAndDeletions) {
  Changes first = Numbered(Points(kItems, 1), kD);
  for (int64_t i = 0; i < kItems; ++i) {
    const std::span vector(&first.vectors[i * kD], kD);
    const double length = std::sqrt(-Dot()->distance()(vector, vector));
    first.metadata.push_back({{"lot", i % 10}, {"short", int64_t{length < 5}}});
  }
  Twin twin(Dot());
  twin.Apply(first);
  twin.Settle();
  twin.Apply(Numbered(Points(2000, 2, 0.5, 0.05, 3), kD, 20000));
  twin.Settle();
  ASSERT_EQ(twin.stats().graphs, 2);
  // The tail borrows codes that were fitted to far shorter vectors.
  Changes tail = Numbered(Points(6, 3, 0.5, 100), kD, 30000);
  std::fill_n(tail.vectors.begin(), kD, 0);
  for (size_t i = 0; i < kItems; i += 11)
    tail.deleted.push_back(std::to_string(i));
  twin.Apply(tail);

  const std::vector<float> queries = Points(60, 4);
  EXPECT_GE(twin.Recall(queries), 0.98);
  for (const std::string field : {"lot", "short"}) {
    const Predicate matches = [&](const Metadata& metadata) {
      const auto found =
          std::ranges::find(metadata, field, &Metadata::value_type::first);
      return found != metadata.end() && std::get<int64_t>(found->second) == 1;
    };
    EXPECT_GE(
        twin.Recall(queries, {.filter = ParseOrDie(field + " = 1")}, matches),
        0.98)
        << field;
  }
  ExpectExact(twin, std::span(queries).first(20 * kD), {.k = 30});
  for (const float bound : {-1e9F, -150.0F, 20.0F}) {
    ExpectExact(twin, std::span(queries).first(5 * kD),
                {.k = 500, .max_distance = bound});
  }
  EXPECT_GE(twin.Recall(queries, {.k = 50, .max_distance = -150}), 0.98);
  // Every item ties, so the ids decide.
  const std::vector<float> zero(kD);
  EXPECT_EQ(twin.Search(zero), twin.Expected(zero));
}

TEST(DotSearchTest, HoldsWhereBytesAreTooCoarse) {
  // The first column dwarfs the others, but leaves half of the items tied.
  std::vector<float> values = Points(kItems, 1);
  for (size_t i = 0; i < kItems; ++i) values[i * kD] = i % 2 ? 1000 : -1000;
  EXPECT_TRUE(FitCodec({kD, Array<float>::View(values)}, Dot()->distance(), {})
                  ->too_coarse);
  Twin twin(Dot());
  twin.Apply(Numbered(values, kD));
  twin.Settle();
  EXPECT_GE(twin.Recall(Points(60, 2)), 0.98);
  ExpectExact(twin, Points(10, 3));
}

TEST(DotSearchTest, GraphsAreSavedAndRelinkedToAndFromABoundedModel) {
  Twin twin(Dot());
  twin.Apply(Numbered(Points(kItems, 1), kD));
  twin.Settle();
  const std::vector<float> queries = Points(60, 2);
  const std::string saved = twin.index().Pin()->SaveGraph(0);
  twin.Reload(Dot());
  ASSERT_OK(twin.index().AdoptGraph(saved, {}));
  ASSERT_TRUE(twin.stats().measured_recall);
  EXPECT_GE(twin.Recall(queries), 0.98);
  for (const auto& model : {RandomModel(kD, 32, 3), Dot()}) {
    const auto old = twin.index().Pin();
    twin.Reload(model);
    ASSERT_OK(twin.index().Relink(*old, {}));
    ASSERT_TRUE(twin.stats().measured_recall);
    EXPECT_GE(twin.Recall(queries), 0.98);
  }
}

}  // namespace
}  // namespace nearbound
