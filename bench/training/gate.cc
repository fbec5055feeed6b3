// Simulates trainings on labelled sets, where each verdict can be checked
// against the true precision on unseen queries.

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/str_format.h"
#include "bench/training/benchmarks.h"
#include "bench/training/measure.h"

namespace nearbound::learner {
namespace {

constexpr size_t kMaxItems = 15'000;
constexpr size_t kMaxQueries = 2000;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Outcome {
  size_t pairs;
  bool against_trained;
  double true_gain;  // In points of P@10.
  bool promoted;
};

// A collection's models, with the live one's true precision.
struct State {
  Baselines baselines;
  double precision;
};

class Simulation {
 public:
  Simulation(DataSet set, uint64_t seed, bool verbose,
             std::vector<Outcome>& outcomes)
      : set_(std::move(set)),
        random_(seed),
        verbose_(verbose),
        outcomes_(outcomes) {
    set_.items =
        set_.items.Subset(RandomRows(set_.items.size(), kMaxItems, random_));
    set_.queries = set_.queries.Subset(
        RandomRows(set_.queries.size(), kMaxQueries, random_));
    untrained_.baselines = Untrained(set_.items.vectors.columns);
    untrained_.precision = PrecisionAt10(*untrained_.baselines.raw, set_);
  }

  void Run() {
    for (const size_t count : {100, 300, 1000, 5000, 20000}) {
      for (const double flips : {0.0, 0.15, 0.3}) {
        NewCollection();
        Train(absl::StrFormat("%.0f%% flipped", 100 * flips), untrained_,
              Flipped(Judge(untrained_, count), flips), count);
      }
    }
    for (const size_t count : {1000, 5000}) {
      NewCollection();
      std::vector<JudgedPair> pairs = Judge(untrained_, count);
      Train("shuffled", untrained_, Shuffled(pairs), count);
      std::erase_if(pairs,
                    [](const JudgedPair& pair) { return !pair.similar; });
      Train("similar only", untrained_, pairs, count);
    }
    ChallengeTrainedModels();
    RunFeedbackLoop();
  }

 private:
  // New ids, and so other held-out anchors, and a new order of judging.
  void NewCollection() {
    keys_ = random_();
    unjudged_ = RandomRows(set_.items.size(), set_.items.size(), random_);
  }

  // The live model's results for items that have not been anchors yet.
  std::vector<JudgedPair> Judge(const State& state, size_t pairs) {
    const size_t anchors = std::min(pairs / 10, unjudged_.size());
    std::vector<JudgedPair> judged = JudgeResults(
        *state.baselines.live, set_.items, std::span(unjudged_).last(anchors));
    unjudged_.resize(unjudged_.size() - anchors);
    return judged;
  }

  std::vector<JudgedPair> Flipped(std::vector<JudgedPair> pairs, double share) {
    std::bernoulli_distribution flip(share);
    for (JudgedPair& pair : pairs) pair.similar = pair.similar != flip(random_);
    return pairs;
  }

  std::vector<JudgedPair> Shuffled(std::vector<JudgedPair> pairs) {
    for (size_t i = 1; i < pairs.size(); ++i) {
      std::swap(pairs[i].similar, pairs[random_() % (i + 1)].similar);
    }
    return pairs;
  }

  // Judgements pile up on a model that is live, whether or not the gate let it.
  void ChallengeTrainedModels() {
    NewCollection();
    std::vector<JudgedPair> pairs = Judge(untrained_, 300);
    const State weak = Train("first", untrained_, pairs, 300, /*force=*/true);
    std::ranges::copy(Judge(weak, 4700), std::back_inserter(pairs));
    const State strong = Train("more pairs", weak, pairs, 5000, /*force=*/true);
    Train("relabelled badly", strong, Flipped(pairs, 0.3), 5000);
    Train("shuffled", strong, Shuffled(pairs), 5000);
    std::ranges::copy(Judge(weak, 15000), std::back_inserter(pairs));
    Train("more pairs", weak, pairs, 20000);
  }

  void RunFeedbackLoop() {
    NewCollection();
    State state = untrained_;
    std::vector<JudgedPair> pairs;
    for (int round = 1; round <= 10; ++round) {
      std::ranges::copy(Flipped(Judge(state, 500), 0.05),
                        std::back_inserter(pairs));
      state =
          Train(absl::StrFormat("round %d", round), state, pairs, 500 * round);
    }
    absl::PrintF("%s: ten rounds of feedback take P@10 from %.1f to %.1f\n",
                 set_.name, untrained_.precision, state.precision);
  }

  State Train(const std::string& scenario, const State& state,
              const std::vector<JudgedPair>& pairs, size_t judged,
              bool force = false) {
    TrainingResult result =
        Checked(nearbound::Train(MakeExamples(set_.items.vectors, pairs, keys_),
                                 state.baselines, {random_()}, {}, {}));
    const double precision = PrecisionAt10(*result.model, set_);
    outcomes_.push_back({judged, state.baselines.live_version > 0,
                         precision - state.precision, result.promote});
    if (verbose_) {
      const Interval gain = result.report.gain.value_or(Interval());
      absl::PrintF(
          "    %s, %d pairs, %s, against model %d: true %+.1f, estimated %+.1f "
          "(%+.1f to %+.1f) on %d anchors, AUC %.2f, %s\n",
          set_.name, judged, scenario, state.baselines.live_version,
          outcomes_.back().true_gain, 100 * gain.value, 100 * gain.low,
          100 * gain.high, result.report.counts.held_out_anchors,
          result.report.candidate.auc.value_or(NAN),
          result.promote ? "promoted" : "refused");
    }
    result.promote = result.promote || force;
    return {AfterTraining(state.baselines, result),
            result.promote ? precision : state.precision};
  }

  DataSet set_;
  Random random_;
  const bool verbose_;
  std::vector<Outcome>& outcomes_;
  State untrained_;
  uint64_t keys_ = 0;
  std::vector<uint32_t> unjudged_;
};

// How many of the outcomes that `in` accepts were promoted.
template <typename Predicate>
std::string Promoted(const std::vector<Outcome>& outcomes,
                     const Predicate& in) {
  return absl::StrFormat(
      "%d of %d",
      std::ranges::count_if(
          outcomes, [&](const Outcome& o) { return in(o) && o.promoted; }),
      std::ranges::count_if(outcomes, in));
}

void PrintTable(const std::vector<Outcome>& outcomes, bool against_trained) {
  constexpr double kGains[] = {-kInfinity, -1, 1, 5, 10, kInfinity};
  constexpr size_t kCounts[] = {100, 1000, 5000, 20000, 20001};
  absl::PrintF("Promoted against %s, by pairs and true gain\n",
               against_trained ? "a trained model" : "model 0");
  absl::PrintF("  %-16s%12s%12s%12s%12s%12s\n", "", "below -1", "-1 to 1",
               "1 to 5", "5 to 10", "10 and up");
  for (size_t c = 0; c + 1 < std::size(kCounts); ++c) {
    absl::PrintF("  %5d to %5d  ", kCounts[c], kCounts[c + 1] - 1);
    for (size_t g = 0; g + 1 < std::size(kGains); ++g) {
      absl::PrintF("%12s", Promoted(outcomes, [&](const Outcome& o) {
                     return o.against_trained == against_trained &&
                            o.pairs >= kCounts[c] && o.pairs < kCounts[c + 1] &&
                            o.true_gain >= kGains[g] &&
                            o.true_gain < kGains[g + 1];
                   }));
    }
    absl::PrintF("\n");
  }
}

}  // namespace

void SimulateGate(const Arguments& arguments) {
  std::vector<Outcome> outcomes;
  for (const std::filesystem::path& path : arguments.paths) {
    for (uint64_t seed = 0; seed < arguments.seeds; ++seed) {
      Simulation(ReadDataSet(path), seed, arguments.verbose, outcomes).Run();
    }
  }
  PrintTable(outcomes, false);
  PrintTable(outcomes, true);
  absl::PrintF("Promoted in all: %s\n",
               Promoted(outcomes, [](const Outcome&) { return true; }));
  absl::PrintF(
      "Promoted though worse by over 1 point: %s\n",
      Promoted(outcomes, [](const Outcome& o) { return o.true_gain < -1; }));
  absl::PrintF("Promoted when better by 5 points, from 1,000 pairs up: %s\n",
               Promoted(outcomes, [](const Outcome& o) {
                 return o.true_gain >= 5 && o.pairs >= 1000;
               }));
}

}  // namespace nearbound::learner
