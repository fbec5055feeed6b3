// Decides a trial from its running tallies, however often they are looked at.
#pragma once

#include <cstdint>

namespace nearbound {

struct Tally {
  int64_t wins = 0;
  int64_t losses = 0;
  int64_t ties = 0;
};

enum class TrialOutcome { kOpen, kWon, kLost, kDrawn };

// Each is a likelihood ratio against "a win is no likelier than a loss", mixed
// over sizes of effect (Robbins, 1970). While that holds, the chance that the
// ratio ever reaches x is at most 1 / x, by Ville's inequality.
struct TrialEvidence {
  static constexpr double kDecisive = 50;

  static TrialEvidence Of(const Tally& judged, const Tally& clicked);

  double for_candidate = 1;
  double against_candidate = 1;
  TrialOutcome outcome = TrialOutcome::kOpen;
};

}  // namespace nearbound
