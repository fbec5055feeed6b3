#include "training/select/selection.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/status.h"
#include "training/fit/fit.h"
#include "training/gate/evaluator.h"
#include "training/select/recipes.h"

namespace nearbound::learner {
namespace {

// Starts are compared after a few steps, and variations at the usual length.
constexpr int kOpeningSteps = 100;
// In standard errors. Doubling the length seldom hurts, but it is slow.
constexpr double kLengthMargin = 0.5;

// With fewer, a comparison is noise.
constexpr size_t kMinAnchors = 8;
// With fewer, it can tell starts apart, but not their variations.
constexpr size_t kMinAnchorsToVary = 50;
constexpr size_t kLabelledCorpusRows = 8000;
constexpr size_t kJudgedCorpusRows = 16'000;
// A narrow embedding is quick to rank, so it can afford more anchors.
constexpr size_t kAnchorCoordinates = 40'000;
constexpr size_t kMinValidationAnchors = 300;

// An output keeps this share of its start's variance, unless validation shows
// that a narrower one loses less than kWidthTolerance.
constexpr double kVarianceKept = 0.98;
constexpr double kWidthTolerance = 0.005;
constexpr int kWidthStep = 32;

// A fit, and its merit when it had taken `recipe.steps`.
struct Contestant {
  Recipe recipe;
  double margin = 0;
  std::optional<Fit> fit;
  Estimate merit;
  int planned_steps = recipe.steps;
};

int RoundUpWidth(int width) {
  return (width + kWidthStep - 1) / kWidthStep * kWidthStep;
}

// Drops the outputs in which a wide start hardly varies.
absl::Status TrimWidth(const BatchSource& source, Starts& starts,
                       const Workers& workers, Recipe& recipe) {
  if (recipe.start != Start::kPairs ||
      recipe.output_dimension <= kNarrowOutputs) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const StartingPoint start,
                   starts.For(recipe, source, workers));
  double missing = kVarianceKept * start.variances.sum();
  int width = 0;
  while (missing > 0 && width < start.variances.size()) {
    missing -= start.variances[width++];
  }
  recipe.output_dimension =
      std::min(recipe.output_dimension, RoundUpWidth(std::max(width, 1)));
  return absl::OkStatus();
}

class Contest {
 public:
  Contest(const BatchSource& source, const Evaluator& evaluator, Starts& starts,
          uint64_t seed, const Workers& workers)
      : source_(source),
        evaluator_(evaluator),
        starts_(starts),
        seed_(seed),
        workers_(workers) {}

  const Recipe& best() const { return best_.recipe; }
  // The length that the best recipe came with.
  int planned_steps() const { return best_.planned_steps; }

  // Fits the challengers side by side, for their own steps or `max_steps`. The
  // first ever is the one to beat.
  absl::Status Challenge(const std::vector<Challenger>& challengers,
                         int max_steps) {
    std::vector<Contestant> field;
    field.reserve(challengers.size());
    for (const auto& [recipe, margin] : challengers) {
      field.push_back({recipe, margin});
    }
    std::vector<absl::Status> statuses(field.size());
    RETURN_IF_ERROR(
        workers_.ParallelFor(field.size(), 1, [&](size_t i, size_t, int) {
          statuses[i] =
              Advance(field[i], std::min(field[i].recipe.steps, max_steps),
                      workers_.Alone());
        }));
    for (const absl::Status& status : statuses) RETURN_IF_ERROR(status);

    for (const Contestant& contestant : field) Record(contestant);
    if (!best_.fit) {
      best_ = std::move(field.front());
      field.erase(field.begin());
    }
    const auto lead = [&](const Contestant& contestant) {
      return Lead(contestant.merit, best_.merit, contestant.margin);
    };
    const auto leader = std::ranges::max_element(field, {}, lead);
    if (leader != field.end() && lead(*leader) > 0) best_ = std::move(*leader);
    return absl::OkStatus();
  }

  absl::Status TrainBestUntil(int steps) {
    if (steps == best_.recipe.steps) return absl::OkStatus();
    RETURN_IF_ERROR(Advance(best_, steps, workers_));
    Record(best_);
    return absl::OkStatus();
  }

  // Doubles the best's length for as long as that improves it.
  absl::Status Lengthen(int max_steps) {
    while (2 * best_.recipe.steps <= max_steps) {
      Contestant shorter = best_;
      RETURN_IF_ERROR(TrainBestUntil(2 * best_.recipe.steps));
      if (Lead(best_.merit, shorter.merit, kLengthMargin) <= 0) {
        best_ = std::move(shorter);
        break;
      }
    }
    return absl::OkStatus();
  }

  // Halves the best's width for as long as a loss is ruled out.
  absl::Status Narrow() {
    const Estimate widest = best_.merit;
    while (best_.recipe.start != Start::kCoordinates &&
           best_.recipe.output_dimension >= 2 * kWidthStep) {
      Contestant narrower{best_.recipe};
      narrower.recipe.output_dimension =
          RoundUpWidth(best_.recipe.output_dimension / 2);
      RETURN_IF_ERROR(Advance(narrower, best_.recipe.steps, workers_));
      Record(narrower);
      if (Lead(narrower.merit, widest, kFirmMargin) < -kWidthTolerance) break;
      best_ = std::move(narrower);
    }
    return absl::OkStatus();
  }

  Selection Finish() && {
    std::ranges::stable_sort(trials_, std::greater(), &Trial::validation_score);
    return {best_.recipe, std::move(trials_)};
  }

 private:
  // By how much `merit` beats `best` beyond `margin` standard errors. A few
  // queries can agree by luck and show no error at all, so a firm margin adds
  // one query's worth to it.
  double Lead(const Estimate& merit, const Estimate& best,
              double margin) const {
    const Estimate difference = merit - best;
    const double luck =
        margin < kFirmMargin ? 0 : 1.0 / evaluator_.query_count();
    return difference.value - margin * (difference.StandardError() + luck);
  }

  absl::Status Advance(Contestant& contestant, int steps,
                       const Workers& workers) const {
    if (!contestant.fit) {
      ASSIGN_OR_RETURN(const StartingPoint start,
                       starts_.For(contestant.recipe, source_, workers));
      contestant.fit.emplace(contestant.recipe, start, source_, seed_);
    }
    RETURN_IF_ERROR(contestant.fit->RunUntil(steps, workers));
    const Network& network = contestant.fit->network();
    const Ranker ranker{
        [&](std::span<const uint32_t> rows) { return network.Embed(rows); },
        contestant.recipe.distance()};
    ASSIGN_OR_RETURN(contestant.merit, evaluator_.Merit(ranker, workers));
    contestant.recipe.steps = steps;
    return absl::OkStatus();
  }

  void Record(const Contestant& contestant) {
    trials_.push_back({contestant.recipe, contestant.merit.value});
  }

  const BatchSource& source_;
  const Evaluator& evaluator_;
  Starts& starts_;
  uint64_t seed_;
  const Workers& workers_;
  Contestant best_;
  std::vector<Trial> trials_;
};

}  // namespace

absl::StatusOr<Selection> SelectRecipe(
    const Examples& examples, const Baselines& baselines,
    const BatchSource& whole, const Situation& situation, Starts& starts,
    const Workers& workers, const std::function<void(double)>& progress) {
  const Supervision& supervision = whole.supervision();
  const TrainingOptions& options = situation.options;
  std::vector<Challenger> openings = OpeningRecipes(situation);
  bool open =
      openings.size() > 1 || !options.steps || !options.output_dimension;
  for (int round = 0; round < kVariationRounds; ++round) {
    open = open || !Variations(situation, openings[0].recipe, round).empty();
  }
  for (Challenger& opening : openings) {
    if (options.output_dimension) break;
    RETURN_IF_ERROR(TrimWidth(whole, starts, workers, opening.recipe));
  }
  const Recipe usual = openings.front().recipe;
  if (!open) return Selection{usual};

  const size_t anchors = std::clamp<size_t>(
      kAnchorCoordinates / usual.output_dimension, kMinValidationAnchors, 1000);
  const Split split =
      SetAsideForValidation(examples, supervision, anchors, 2 * anchors);
  ASSIGN_OR_RETURN(
      const Evaluator evaluator,
      Evaluator::Make(examples, baselines, split.withheld, supervision,
                      {2 * anchors, situation.labelled ? kLabelledCorpusRows
                                                       : kJudgedCorpusRows},
                      workers));
  const BatchSource source(examples, split.kept);
  if (evaluator.query_count() < kMinAnchors || source.empty()) {
    return Selection{usual};
  }

  Contest contest(source, evaluator, starts, options.seed, workers);
  RETURN_IF_ERROR(contest.Challenge(openings, kOpeningSteps));
  // A greater length is for the final fit; settings are compared sooner.
  const int planned = contest.planned_steps();
  const int steps = std::min(planned, Recipe().steps);
  RETURN_IF_ERROR(contest.TrainBestUntil(steps));
  const bool may_vary =
      situation.labelled || evaluator.query_count() >= kMinAnchorsToVary;
  for (int round = 0; may_vary && round < kVariationRounds; ++round) {
    progress((round + 1.0) / (kVariationRounds + 2));
    RETURN_IF_ERROR(
        contest.Challenge(Variations(situation, contest.best(), round), steps));
  }
  progress((kVariationRounds + 1.0) / (kVariationRounds + 2));
  // Predictions flatter a narrow model, whose new mistakes nobody judged.
  if (may_vary && !options.output_dimension &&
      evaluator.measure() != Measure::kEstimatedNdcg) {
    RETURN_IF_ERROR(contest.Narrow());
  }
  if (!options.steps && steps == planned) {
    if (may_vary) {
      RETURN_IF_ERROR(contest.Lengthen(MaxSteps(situation, contest.best())));
    }
    // Training can lose to no training with no sign in the loss.
    if (contest.best().steps == steps) {
      const Challenger untrained{contest.best(), may_vary ? 1 : kFirmMargin};
      RETURN_IF_ERROR(contest.Challenge({untrained}, 0));
    }
  }
  Selection selection = std::move(contest).Finish();
  if (steps < planned) selection.recipe.steps = planned;
  if (selection.recipe != usual) selection.decided_by = Anchors(split.withheld);
  return selection;
}

}  // namespace nearbound::learner
