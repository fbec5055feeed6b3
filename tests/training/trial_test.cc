// The statistics of trials.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "tests/support/support.h"
#include "training/feedback/disagreement.h"
#include "training/feedback/sequential_test.h"

namespace nearbound {
namespace {

using Ids = std::vector<std::string_view>;

// Ten of the first `letters` letters, in a random order.
Ids RandomRanking(size_t letters, std::mt19937_64& random) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
  Ids ids;
  for (size_t i = 0; i < letters; ++i) ids.push_back(kLetters.substr(i, 1));
  std::ranges::shuffle(ids, random);
  ids.resize(10);
  return ids;
}

// The share of trials that are won, if each is looked at after every outcome.
double ShareWon(double judged_chance, double clicked_chance, int outcomes) {
  constexpr int kTrials = 400;
  std::mt19937_64 random(1);
  int won = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    Tally tallies[2];
    TrialOutcome outcome = TrialOutcome::kOpen;
    for (int i = 0; i < outcomes && outcome == TrialOutcome::kOpen; ++i) {
      const bool wins = std::bernoulli_distribution(
          i % 2 == 0 ? judged_chance : clicked_chance)(random);
      ++(wins ? tallies[i % 2].wins : tallies[i % 2].losses);
      outcome = TrialEvidence::Of(tallies[0], tallies[1]).outcome;
    }
    won += outcome == TrialOutcome::kWon;
  }
  return 1.0 * won / kTrials;
}

TEST(SequentialTest, ConstantLookingSeldomPromotesAnEqualAndSoonABetterModel) {
  EXPECT_LE(ShareWon(0.5, 0.5, 3000), 0.025);
  EXPECT_EQ(ShareWon(0.3, 0.45, 3000), 0);
  EXPECT_GE(ShareWon(0.75, 0.55, 200), 0.95);
}

TEST(SequentialTest, EveryTrialEnds) {
  EXPECT_EQ(TrialEvidence::Of({}, {}).for_candidate, 1);
  EXPECT_EQ(TrialEvidence::Of({1000, 1000}, {}).outcome, TrialOutcome::kDrawn);
  EXPECT_EQ(TrialEvidence::Of({}, {15'000, 15'000}).outcome,
            TrialOutcome::kDrawn);
  EXPECT_EQ(TrialEvidence::Of({}, {0, 100'000}).outcome, TrialOutcome::kLost);
}

TEST(InterleaveTest, ResultsAreDistinctAndNoPlaceFavoursAModel) {
  std::mt19937_64 random(2);
  constexpr int kDrafts = 4000;
  for (int pair = 0; pair < 20; ++pair) {
    const Ids live = RandomRanking(10 + pair / 2, random);
    Ids candidate = RandomRanking(10 + pair / 2, random);
    candidate.resize(10 - pair % 3);
    std::vector<double> credits(10);
    for (int draft = 0; draft < kDrafts; ++draft) {
      std::set<std::string_view> distinct;
      for (const auto& [id, credit] : Interleave(live, candidate, 10, random)) {
        credits.at(distinct.size()) += credit;
        distinct.insert(id);
      }
      ASSERT_EQ(distinct.size(), 10);
    }
    for (const double credit : credits)
      EXPECT_LT(std::abs(credit), 4 * std::sqrt(kDrafts));
  }
  const Ids same = RandomRanking(26, random);
  for (size_t i = 0;
       const auto& [id, credit] : Interleave(same, same, 10, random)) {
    EXPECT_EQ(id, same[i++]);
    EXPECT_EQ(credit, 0);
  }
}

TEST(DisagreementTest, AResultIsDrawnInProportionToWhatItsMoveIsWorth) {
  std::mt19937_64 random(3);
  const Ids live = RandomRanking(14, random);
  const Ids candidate = RandomRanking(14, random);
  std::map<std::string_view, double> gain;
  double most = 0;
  for (size_t rank = 0; rank < 10; ++rank) {
    const double discount = 1 / std::log2(rank + 2);
    gain[candidate[rank]] += discount;
    gain[live[rank]] -= discount;
    most += discount;
  }
  constexpr int kDraws = 100'000;
  std::map<std::string_view, double> drawn;
  for (int i = 0; i < kDraws; ++i) {
    if (const auto pair = DrawDisagreement(live, candidate, random)) {
      drawn[pair->of_candidate] += most / kDraws;
      drawn[pair->of_live] -= most / kDraws;
    }
  }
  for (const auto& [id, worth] : gain)
    EXPECT_NEAR(drawn[id], worth, 0.02) << id;
  EXPECT_FALSE(DrawDisagreement(live, live, random));
}

}  // namespace
}  // namespace nearbound
