#include "server/duplicates/clustering.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace nearbound::duplicates {
namespace {

using Members = std::vector<std::vector<uint32_t>>;

// Items on a line, which match if they are at most 1 apart.
Clusters ClusterLine(const std::vector<float>& places,
                     const std::vector<Constraint>& constraints = {},
                     uint32_t order = 0) {
  const auto similarity = [&](uint32_t a, uint32_t b) {
    return -std::abs(places[a] - places[b]);
  };
  std::vector<Match> matches;
  for (uint32_t a = 0; a < places.size(); ++a) {
    for (uint32_t b = 0; b < places.size(); ++b) {
      if (a != b && similarity(a, b) >= -1)
        matches.push_back({a, b, similarity(a, b)});
    }
  }
  std::ranges::shuffle(matches, std::mt19937(order));
  return Cluster(places.size(), matches, constraints, similarity, -1, {})
      .value();
}

TEST(ClusteringTest, AChainOfMatchesDoesNotJoinItsEnds) {
  EXPECT_EQ(ClusterLine({0, 0.8F, 1.7F, 2.5F, 9}).members,
            (Members{{0, 1}, {2, 3}}));
}

TEST(ClusteringTest, JudgementsOverruleDistances) {
  EXPECT_EQ(ClusterLine({0, 0.1F, 5}, {{0, 1, false}, {1, 2, true}}).members,
            (Members{{1, 2}}));
}

TEST(ClusteringTest, ASimilarPairNeverJoinsADissimilarOne) {
  const Clusters clusters =
      ClusterLine({0, 5, 9}, {{0, 1, true}, {1, 2, true}, {0, 2, false}});
  EXPECT_EQ(clusters.members, (Members{{0, 1}}));
  EXPECT_EQ(clusters.conflicts, 1);
}

TEST(ClusteringTest, RandomCasesKeepTheirConstraintsInAnyOrder) {
  constexpr uint32_t kItems = 40;
  for (uint32_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<float> places(kItems);
    for (float& place : places) place = 0.125F * (random() % 100);
    std::vector<Constraint> constraints;
    while (constraints.size() < 60) {
      const uint32_t a = random() % kItems;
      const uint32_t b = random() % kItems;
      if (a != b) constraints.push_back({a, b, random() % 6 == 0});
    }
    const Clusters clusters = ClusterLine(places, constraints);
    EXPECT_EQ(clusters.members, ClusterLine(places, constraints, 1).members);

    std::vector<int> cluster_of(kItems, -1);
    for (int number = 0; const auto& members : clusters.members) {
      for (const uint32_t item : members)
        EXPECT_EQ(std::exchange(cluster_of[item], number), -1);
      ++number;
    }
    size_t parted = 0;
    for (const auto& [a, b, similar] : constraints) {
      const bool joined = cluster_of[a] >= 0 && cluster_of[a] == cluster_of[b];
      EXPECT_TRUE(similar || !joined);
      parted += similar && !joined;
    }
    EXPECT_EQ(parted, clusters.conflicts);
  }
}

}  // namespace
}  // namespace nearbound::duplicates
