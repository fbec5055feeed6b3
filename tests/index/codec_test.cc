#include "index/codes/codec.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "index/codes/codec_fit.h"
#include "tests/index/twin.h"

namespace nearbound {
namespace {

constexpr Shape kShapes[] = {Shape::kStraight, Shape::kBent, Shape::kSaturated};

uint32_t SlowScore(Shape shape, int p, const Curve& curve, const uint8_t* a,
                   const uint8_t* b, size_t size) {
  uint32_t sum = 0;
  for (size_t i = 0; i < size; ++i) {
    const int d = std::min(
        127, std::abs(static_cast<int8_t>(a[i]) - static_cast<int8_t>(b[i])));
    int r = d;
    if (shape == Shape::kBent) r = std::max(0, d - curve.coarse[d / 8]);
    if (shape == Shape::kSaturated) {
      r = curve.fine[std::min(d, 15)] +
          curve.coarse[std::min(d >> curve.shift, 15)];
    }
    sum += p == 2 ? r * r : r;
  }
  return sum;
}

TEST(KernelTest, ScoresEqualTheSlowLoopOnEveryTarget) {
  ForEachSimdTarget([] {
    std::mt19937 random(1);
    for (const size_t size : {64, 128, 192, 4096}) {
      for (size_t count = 0; count <= 9; ++count) {
        std::vector<uint8_t> codes(12 * size);
        for (uint8_t& byte : codes) byte = random() >> (count % 2 ? 0 : 27);
        std::fill_n(&codes[0], size, 0x80);  // The two extremes.
        std::fill_n(&codes[size], size, 0x7F);
        Curve curve{.shift = static_cast<int>(1 + count % 3)};
        for (uint8_t& entry : curve.fine) entry = random() % 64;
        for (uint8_t& entry : curve.coarse) entry = random() % 65;
        std::vector<uint32_t> picks(count);
        for (uint32_t& pick : picks) pick = random() % 12;
        const uint8_t* query = &codes[count % 4 * size];
        for (const Shape shape : kShapes) {
          for (const int p : {1, 2}) {
            std::vector<uint32_t> scores(count);
            ChooseScoreKernel(shape, p)(curve, query, codes.data(), size,
                                        picks.data(), count, scores.data());
            for (size_t i = 0; i < count; ++i) {
              ASSERT_EQ(scores[i], SlowScore(shape, p, curve, query,
                                             &codes[picks[i] * size], size))
                  << "shape " << static_cast<int>(shape) << ", p " << p
                  << ", size " << size << ", count " << count;
            }
          }
        }
      }
    }
  });
}

TEST(KernelTest, ProductsAndMarksEqualTheSlowLoopsOnEveryTarget) {
  ForEachSimdTarget([] {
    std::mt19937 random(1);
    for (const size_t size : {64, 128, 320, 4096}) {
      std::vector<int8_t> bytes(12 * size);
      for (int8_t& byte : bytes) byte = static_cast<int>(random() % 255) - 127;
      std::fill_n(&bytes[0], size, -127);  // The two extremes.
      std::fill_n(&bytes[size], size, 127);
      const auto* codes = reinterpret_cast<const uint8_t*>(bytes.data());
      for (size_t count = 0; count <= 9; ++count) {
        std::vector<uint32_t> picks(count);
        for (uint32_t& pick : picks) pick = random() % 6;
        const size_t query = count % 4 * size;
        std::vector<int32_t> products(count);
        std::vector<int32_t> squares(count);
        std::vector<uint16_t> marks(count);
        SumProducts(codes + query, codes, size, picks.data(), count,
                    products.data());
        SumSquares(codes, size, picks.data(), count, squares.data());
        ReadMarks(codes, size, picks.data(), count, marks.data());
        for (size_t i = 0; i < count; ++i) {
          SCOPED_TRACE(testing::Message()
                       << "size " << size << ", count " << count);
          const std::span code(&bytes[picks[i] * size], size);
          ASSERT_EQ(products[i], std::inner_product(code.begin(), code.end(),
                                                    &bytes[query], 0));
          ASSERT_EQ(squares[i], std::inner_product(code.begin(), code.end(),
                                                   code.begin(), 0));
          for (size_t bit = 0; bit < kMarkedBytes; ++bit) {
            ASSERT_EQ(marks[i] >> bit & 1, code.last(kMarkedBytes)[bit] & 1);
          }
        }
      }
    }
  });
}

TEST(KernelTest, QuantizeEqualsTheSlowLoopOnEveryTarget) {
  ForEachSimdTarget([] {
    for (size_t count = 1; count <= 40; ++count) {
      std::vector<float> values = GaussianValues(count, count, 2);
      if (count % 5 == 0) values[count / 2] = count % 2 ? 1e15F : -1e15F;
      const std::vector<float> center = GaussianValues(count, 99);
      std::vector<uint8_t> code(count);
      const float largest =
          Quantize(values.data(), center.data(), 30, count, code.data());
      float expected_largest = 0;
      for (size_t i = 0; i < count; ++i) {
        const float steps = (values[i] - center[i]) * 30;
        expected_largest = std::max(expected_largest, std::abs(steps));
        ASSERT_EQ(static_cast<int8_t>(code[i]),
                  std::lrint(std::clamp(steps, -128.0F, 127.0F)));
      }
      EXPECT_EQ(largest, expected_largest);
    }
  });
}

std::vector<Distance> EveryDistance() {
  using enum Restriction;
  std::vector<Distance> distances = {{kNone, 2, 1, Pooling::kEuclidean},
                                     {kNone, 2, 1, Pooling::kCosine}};
  for (const Restriction restriction :
       {kNone, kSigmoid, kSoftSign, kArctan, kTanh, kIsru}) {
    for (const int p : {1, 2}) distances.push_back({restriction, p, 3});
  }
  return distances;
}

uint32_t ScorePair(const Codec& codec, std::span<const float> a,
                   std::span<const float> b, Codec::Rounding rounding) {
  std::vector<uint8_t> query(codec.code_size());
  std::vector<uint8_t> code(codec.code_size());
  codec.Encode(a.data(), query.data());
  codec.Encode(b.data(), code.data());
  const uint32_t first = 0;
  uint32_t score = 0;
  codec.Score(query.data(), code.data(), {&first, 1}, &score, rounding);
  return score;
}

// One coordinate is the hard case: nothing averages out.
TEST(CodecTest, RoundedDownScoresNeverPassTheSafeLimit) {
  std::mt19937 random(2);
  for (const Distance& distance : EveryDistance()) {
    for (const Shape shape : kShapes) {
      for (const float step :
           {0.0F, 1e-20F, 1e-3F, 0.02F, 0.15F, 3.0F, 1e12F}) {
        for (const size_t h : {1, 70}) {
          const int shift = 1 + random() % 3;
          const Codec codec(distance,
                            {std::vector<float>(h), step, shape, shift});
          for (int trial = 0; trial < (h == 1 ? 150 : 8); ++trial) {
            const float spread = (step > 0 ? step : 1) * (1 << trial % 8);
            const std::vector<float> pair =
                GaussianValues(2 * h, random(), spread);
            const std::span a(pair.data(), h);
            const std::span b(pair.data() + h, h);
            ASSERT_LE(ScorePair(codec, a, b, Codec::Rounding::kDown),
                      codec.SafeLimit(distance(a, b)))
                << "restriction " << static_cast<int>(distance.restriction)
                << ", p " << distance.p << ", shape " << static_cast<int>(shape)
                << ", step " << step << ", h " << h;
          }
        }
      }
    }
  }
}

FittedCodec Fit(const std::vector<float>& values, size_t dimension,
                const Distance& distance) {
  return FitCodec({dimension, Array<float>::View(values)}, distance, {})
      .value();
}

TEST(CodecTest, FittedCodesEstimateDistancesInEveryRegime) {
  constexpr size_t kH = 64;
  for (const Distance& distance : EveryDistance()) {
    for (const float deviation : {0.5F, 4.0F}) {
      const std::vector<float> values = GaussianValues(300 * kH, 3, deviation);
      const Vectors vectors(kH, Array<float>::View(values));
      const Codec codec(distance, Fit(values, kH, distance).bytes);
      for (Row row = 1; row < 20; ++row) {
        const double length =
            codec.LengthOfDistance(distance(vectors[0], vectors[row]));
        EXPECT_NEAR(
            codec.LengthOfScore(ScorePair(codec, vectors[0], vectors[row],
                                          Codec::Rounding::kNearest)),
            length, 0.06 * length)
            << "restriction " << static_cast<int>(distance.restriction)
            << ", p " << distance.p << ", deviation " << deviation;
      }
    }
  }
}

TEST(CodecTest, AnOutlierDoesNotCoarsenTheCodes) {
  std::vector<float> vectors = GaussianValues(2000 * 32, 4);
  const Distance distance = Euclidean(32)->distance();
  const float step = Fit(vectors, 32, distance).bytes.step;
  vectors[777] = 1e12F;
  EXPECT_GT(step, 0);
  EXPECT_NEAR(Fit(vectors, 32, distance).bytes.step, step, step / 2);
}

TEST(CodecTest, CodesWidenWhereBytesAreTooCoarse) {
  const Distance distance = Euclidean(2)->distance();
  EXPECT_TRUE(Fit(GaussianValues(2 * 200000, 5), 2, distance).too_coarse);
  std::vector<float> dominated = GaussianValues(16 * 3000, 6);
  for (size_t i = 0; i < dominated.size(); i += 16) dominated[i] *= 1000;
  EXPECT_TRUE(Fit(dominated, 16, distance).too_coarse);
}

}  // namespace
}  // namespace nearbound
