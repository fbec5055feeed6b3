// Simulates trainings on labelled sets, where each verdict can be checked
// against the true precision on unseen queries.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <set>

#include "absl/strings/str_format.h"
#include "bench/training/benchmarks.h"
#include "bench/training/measure.h"

namespace nearbound::learner {
namespace {

constexpr size_t kMaxItems = 15'000;
constexpr size_t kMaxQueries = 2000;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// What a training was given.
enum class Case { kSound, kFlipped, kShuffled, kSampled, kBadOptions };

struct Outcome {
  std::string set;
  Case kind;
  size_t pairs;
  bool against_trained;
  double true_gain;  // In points of P@10.
  // In points too. Unset unless the gate estimated a precision.
  std::optional<Interval> estimate;
  bool promoted;
};

struct Scenario {
  std::string name;
  size_t pairs;
  Case kind = Case::kSound;
  TrainingOptions options;
  bool force = false;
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
        Train({absl::StrFormat("%.0f%% flipped", 100 * flips), count,
               flips > 0 ? Case::kFlipped : Case::kSound},
              untrained_, Flipped(Judge(untrained_, count), flips));
      }
    }
    for (const size_t count : {1000, 5000}) {
      NewCollection();
      std::vector<JudgedPair> pairs = Judge(untrained_, count);
      Train({"shuffled", count, Case::kShuffled}, untrained_, Shuffled(pairs));
      std::erase_if(pairs,
                    [](const JudgedPair& pair) { return !pair.similar; });
      Train({"similar only", count}, untrained_, pairs);
      NewCollection();
      Train({"sampled", count, Case::kSampled}, untrained_,
            Judge(untrained_, count));
      NewCollection();
      TrainBadly(untrained_, Judge(untrained_, count), count);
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

  // The automatic learner seldom does harm, so these options do it on purpose.
  void TrainBadly(const State& state, const std::vector<JudgedPair>& pairs,
                  size_t judged) {
    const Recipe plain{.output_dimension = 32,
                       .start = Start::kPlain,
                       .normalize = false,
                       .regularization = 0.01F};
    for (const int outputs : {2, 4, 8}) {
      Recipe narrow = plain;
      narrow.output_dimension = outputs;
      Train({absl::StrFormat("%d outputs", outputs), judged, Case::kBadOptions,
             PinAll(narrow, 0)},
            state, pairs);
    }
    Recipe overfitted = plain;
    overfitted.head = Head::kResidual;
    overfitted.regularization = 0;
    overfitted.learning_rate = 0.2F;
    Train({"overfitted", judged, Case::kBadOptions, PinAll(overfitted, 0)},
          state, pairs);
    Recipe hinge = plain;
    hinge.loss = Loss::kContrastive;
    hinge.batch_negative_weight = 0;
    Train({"hinge", judged, Case::kBadOptions, PinAll(hinge, 0)}, state, pairs);
  }

  // Judgements pile up on a model that is live, whether or not the gate let it.
  void ChallengeTrainedModels() {
    NewCollection();
    std::vector<JudgedPair> pairs = Judge(untrained_, 300);
    const State weak = Train({.name = "first", .pairs = 300, .force = true},
                             untrained_, pairs);
    std::ranges::copy(Judge(weak, 4700), std::back_inserter(pairs));
    const State strong = Train(
        {.name = "more pairs", .pairs = 5000, .force = true}, weak, pairs);
    TrainBadly(strong, pairs, 5000);
    Train({"relabelled badly", 5000, Case::kFlipped}, strong,
          Flipped(pairs, 0.3));
    Train({"shuffled", 5000, Case::kShuffled}, strong, Shuffled(pairs));
    std::ranges::copy(Judge(weak, 15000), std::back_inserter(pairs));
    Train({"more pairs", 20000}, weak, pairs);
  }

  void RunFeedbackLoop() {
    NewCollection();
    State state = untrained_;
    std::vector<JudgedPair> pairs;
    for (size_t round = 1; round <= 10; ++round) {
      std::ranges::copy(Flipped(Judge(state, 500), 0.05),
                        std::back_inserter(pairs));
      state = Train({absl::StrFormat("round %d", round), 500 * round}, state,
                    pairs);
    }
    absl::PrintF("%s: ten rounds of feedback take P@10 from %.1f to %.1f\n",
                 set_.name, untrained_.precision, state.precision);
  }

  State Train(Scenario scenario, const State& state,
              const std::vector<JudgedPair>& pairs) {
    // As when a collection is far larger than a training can load.
    const size_t rows =
        set_.items.size() / (scenario.kind == Case::kSampled ? 4 : 1);
    scenario.options.seed = random_();
    TrainingResult result = Checked(
        nearbound::Train(MakeExamples(set_.items.vectors, pairs, keys_, rows),
                         state.baselines, scenario.options, {}, {}));
    const TrainingReport& report = result.report;
    const double precision = PrecisionAt10(*result.model, set_);
    const Interval share = report.gain.value_or(Interval());
    const Interval gain{100 * share.value, 100 * share.low, 100 * share.high};
    const bool estimated =
        report.gain && report.measure == Measure::kEstimatedPrecision;
    outcomes_.push_back(
        {set_.name, scenario.kind, scenario.pairs,
         state.baselines.live_version > 0, precision - state.precision,
         estimated ? std::optional(gain) : std::nullopt, result.promote});
    if (verbose_) {
      absl::PrintF(
          "    %s, %d pairs, %s, against model %d: true %+.1f, estimated %+.1f "
          "(%+.1f to %+.1f) on %d anchors, AUC %.2f, %s\n",
          set_.name, scenario.pairs, scenario.name,
          state.baselines.live_version, outcomes_.back().true_gain, gain.value,
          gain.low, gain.high, report.counts.held_out_anchors,
          report.candidate.auc.value_or(NAN),
          result.promote ? "promoted" : "refused");
    }
    result.promote = result.promote || scenario.force;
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

// How the estimates that `in` accepts compare with the true gains.
template <typename Predicate>
void PrintAccuracy(const std::string& title,
                   const std::vector<Outcome>& outcomes, const Predicate& in) {
  Tally error;
  Tally size;
  Tally width;
  Tally covered;
  for (const Outcome& o : outcomes) {
    if (!o.estimate || !in(o)) continue;
    const auto [value, low, high] = *o.estimate;
    error.Add(value - o.true_gain);
    size.Add(std::abs(value - o.true_gain));
    width.Add(high - low);
    covered.Add(low <= o.true_gain && o.true_gain <= high ? 100 : 0);
  }
  absl::PrintF("  %-16s%12d%+12.1f%12.1f%12.1f%11.0f%%\n", title, error.count(),
               error.Mean(), size.Mean(), width.Median(), covered.Mean());
}

void PrintAccuracies(const std::vector<Outcome>& outcomes) {
  absl::PrintF("The estimated gain and its 90%% interval, in points\n");
  absl::PrintF("  %-16s%12s%12s%12s%12s%12s\n", "", "trainings", "bias",
               "mean error", "width", "covered");
  std::set<std::string> sets;
  for (const Outcome& o : outcomes) sets.insert(o.set);
  for (const std::string& set : sets) {
    PrintAccuracy(set, outcomes,
                  [&](const Outcome& o) { return o.set == set; });
  }
  for (const auto& kind :
       {std::pair("sound", Case::kSound), std::pair("flipped", Case::kFlipped),
        std::pair("shuffled", Case::kShuffled),
        std::pair("sampled", Case::kSampled),
        std::pair("bad options", Case::kBadOptions)}) {
    PrintAccuracy(kind.first, outcomes,
                  [&](const Outcome& o) { return o.kind == kind.second; });
  }
  PrintAccuracy("all", outcomes, [](const Outcome&) { return true; });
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
  PrintAccuracies(outcomes);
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
