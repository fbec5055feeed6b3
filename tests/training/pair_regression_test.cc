#include "training/matching/pair_regression.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace nearbound {
namespace {

// Pairs at every scale, which match if neither end has a nearer item.
class PairRegressionTest : public testing::Test {
 protected:
  SurroundedPair Pair(float distance, bool a_has_nearer, bool b_has_nearer) {
    return {distance, Around(distance, a_has_nearer),
            Around(distance, b_has_nearer)};
  }

  std::vector<PairRegression::Example> Examples(size_t count) {
    std::vector<PairRegression::Example> examples;
    examples.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      const float distance =
          std::uniform_real_distribution(0.2F, 0.8F)(random_);
      examples.push_back({Pair(distance, i % 2 == 1, i % 4 >= 2), i % 4 == 0});
    }
    return examples;
  }

 private:
  const Neighborhood* Around(float distance, bool has_nearer) {
    const float other = distance + (has_nearer ? -0.1F : 0.1F);
    const std::array distances = {std::min(distance, other),
                                  std::max(distance, other), 1.0F};
    return &neighborhoods_.emplace_back(distances);
  }

  std::mt19937 random_{1};
  std::deque<Neighborhood> neighborhoods_;
};

TEST_F(PairRegressionTest, TakesBothEndsIntoAccountInEitherOrder) {
  const auto fitted = PairRegression::Fit(Examples(400));
  ASSERT_TRUE(fitted);
  EXPECT_EQ(fitted->example_count(), 400);
  EXPECT_GT(fitted->Probability(Pair(0.7F, false, false)), 0.9);
  EXPECT_LT(fitted->Probability(Pair(0.3F, false, true)), 0.1);
  EXPECT_EQ(fitted->Probability(Pair(0.3F, false, true)),
            fitted->Probability(Pair(0.3F, true, false)));
  EXPECT_EQ(fitted->Probability(Pair(0, false, false)), 1);
}

TEST_F(PairRegressionTest, NeverRisesWithTheDistance) {
  const auto fitted = PairRegression::Fit(Examples(400));
  ASSERT_TRUE(fitted);
  SurroundedPair pair = Pair(0.5F, true, false);
  float last = 1;
  for (int step = 0; step < 200; ++step) {
    pair.distance = 0.01F * step;
    EXPECT_LE(fitted->Probability(pair), last);
    last = fitted->Probability(pair);
  }
}

TEST_F(PairRegressionTest, NeedsNearPairsOfBothKinds) {
  EXPECT_TRUE(PairRegression::Fit(Examples(100)));
  EXPECT_FALSE(PairRegression::Fit(Examples(96)));
  std::vector<PairRegression::Example> examples = Examples(400);
  for (auto& [pair, similar] : examples) {
    if (!similar) pair.distance = 2;
  }
  EXPECT_FALSE(PairRegression::Fit(examples));
}

}  // namespace
}  // namespace nearbound
