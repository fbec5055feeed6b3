#include "metric/distance.h"

#include <cmath>
#include <numbers>

#include "tests/support/support.h"

namespace nearbound {
namespace {

using enum Restriction;

std::vector<Distance> EveryDistance() {
  std::vector<Distance> all;
  for (const Restriction restriction :
       {kNone, kSigmoid, kSoftSign, kArctan, kTanh, kIsru}) {
    for (const int p : {1, 2}) all.push_back({restriction, p, 3});
  }
  return all;
}

TEST(DistanceTest, TermsAreThePapersRestrictionsOverTheirBounds) {
  const double t = 0.7;
  const auto term = [&](Restriction restriction) {
    return Distance{restriction, 1, 3}.Term(t);
  };
  EXPECT_NEAR(term(kSigmoid), 2 / (1 + std::exp(-t)) - 1, 1e-12);
  EXPECT_NEAR(term(kSoftSign), t / (1 + t), 1e-12);
  EXPECT_NEAR(term(kArctan), std::atan(t) / (std::numbers::pi / 2), 1e-12);
  EXPECT_NEAR(term(kTanh), std::tanh(t), 1e-12);
  EXPECT_NEAR(term(kIsru), t / std::sqrt(1 + 3 * t * t) * std::sqrt(3), 1e-12);
}

TEST(DistanceTest, EqualsTheDefinitionAtEveryLengthAndScaleOnEveryTarget) {
  ForEachSimdTarget([] {
    for (const Distance& distance : EveryDistance()) {
      for (size_t h = 1; h <= 70; ++h) {
        for (const float deviation : {1e-4F, 0.5F, 20.0F, 1e14F}) {
          const auto a = GaussianValues(h, h, deviation);
          const auto b = GaussianValues(h, h + 100, deviation);
          double sum = 0;
          for (size_t i = 0; i < h; ++i) sum += distance.Term(a[i] - b[i]);
          const double expected = distance.Pool(sum, h);
          ASSERT_NEAR(distance(a, b), expected, 3e-6 * expected)
              << static_cast<int>(distance.restriction) << ", p " << distance.p
              << ", h " << h << ", deviation " << deviation;
        }
      }
    }
  });
}

TEST(DistanceTest, TheDotProductEqualsItsDefinitionOnEveryTarget) {
  const Distance dot{.restriction = Restriction::kNone,
                     .pooling = Pooling::kDot};
  ForEachSimdTarget([&] {
    for (size_t h = 1; h <= 70; ++h) {
      const auto a = GaussianValues(h, h);
      const auto b = GaussianValues(h, h + 100);
      double sum = 0;
      for (size_t i = 0; i < h; ++i) sum += double{a[i]} * b[i];
      ASSERT_NEAR(dot(a, b), -sum, 1e-5) << h;
      ASSERT_EQ(dot(a, b), dot(b, a));
      ASSERT_FALSE(std::signbit(dot(a, std::vector<float>(h))));
    }
  });
}

TEST(DistanceTest, IsABoundedPseudometric) {
  for (const Distance& distance : EveryDistance()) {
    for (uint32_t seed = 0; seed < 600; seed += 3) {
      const float deviation = std::pow(10.0F, static_cast<float>(seed % 5) - 2);
      const auto a = GaussianValues(5, seed, deviation);
      const auto b = GaussianValues(5, seed + 1, deviation);
      const auto c = GaussianValues(5, seed + 2, deviation);
      ASSERT_EQ(distance(a, a), 0);
      ASSERT_EQ(distance(a, b), distance(b, a));
      ASSERT_LE(distance(a, c), (distance(a, b) + distance(b, c)) * 1.00001F);
      ASSERT_TRUE(distance.restriction == kNone || distance(a, b) <= 1);
    }
  }
}

TEST(DistanceTest, IsProportionalToThePlainDistanceAtSmallScale) {
  const auto a = GaussianValues(16, 1, 1e-4F);
  const auto b = GaussianValues(16, 2, 1e-4F);
  const auto c = GaussianValues(16, 3, 1e-4F);
  for (const Distance& distance : EveryDistance()) {
    const Distance plain{kNone, distance.p};
    EXPECT_NEAR(distance(a, b) / distance(a, c), plain(a, b) / plain(a, c),
                1e-3);
  }
}

}  // namespace
}  // namespace nearbound
