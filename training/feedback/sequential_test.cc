#include "training/feedback/sequential_test.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace nearbound {
namespace {

// By how much wins may be likelier than a half. Clicks say far less than
// judgements do. The grids only affect how soon a true gain is found.
constexpr double kJudgedEffects[] = {0.05, 0.1, 0.2, 0.3};
constexpr double kClickedEffects[] = {0.0125, 0.025, 0.05, 0.1};

// After so many wins and losses, the least of those effects would have shown.
constexpr double kMostJudged = 2'000;
constexpr double kMostClicked = 30'000;

// Keeps the product of two ratios finite.
constexpr double kLargestLogRatio = 100;

double Ratio(double wins, double losses, std::span<const double> effects) {
  double sum = 0;
  for (const double effect : effects) {
    sum += std::exp(std::clamp(
        wins * std::log1p(2 * effect) + losses * std::log1p(-2 * effect),
        -kLargestLogRatio, kLargestLogRatio));
  }
  return sum / effects.size();
}

}  // namespace

TrialEvidence TrialEvidence::Of(const Tally& judged, const Tally& clicked) {
  TrialEvidence evidence = {
      Ratio(judged.wins, judged.losses, kJudgedEffects) *
          Ratio(clicked.wins, clicked.losses, kClickedEffects),
      Ratio(judged.losses, judged.wins, kJudgedEffects) *
          Ratio(clicked.losses, clicked.wins, kClickedEffects)};
  if (evidence.against_candidate >= kDecisive) {
    evidence.outcome = TrialOutcome::kLost;
  } else if (evidence.for_candidate >= kDecisive) {
    evidence.outcome = TrialOutcome::kWon;
  } else if ((judged.wins + judged.losses) / kMostJudged +
                 (clicked.wins + clicked.losses) / kMostClicked >=
             1) {
    evidence.outcome = TrialOutcome::kDrawn;
  }
  return evidence;
}

}  // namespace nearbound
