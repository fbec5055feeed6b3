#include "training/selection.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/status.h"
#include "training/fit.h"
#include "training/recipes.h"
#include "training/referee.h"

namespace nearbound::learner {
namespace {

// Starts are compared after a few steps, and variations at the usual length.
constexpr int kOpeningSteps = 100;
// In standard errors. Doubling the length seldom hurts, but it is slow.
constexpr double kLengthMargin = 0.5;

// With fewer, a comparison is noise.
constexpr size_t kMinAnchors = 8;
constexpr size_t kCorpusRows = 8000;
// A narrow embedding is quick to rank, so it can afford more anchors.
constexpr size_t kAnchorCoordinates = 40'000;

// A fit, and its merit when it had taken `recipe.steps`.
struct Contestant {
  Recipe recipe;
  double margin = 0;
  std::optional<Fit> fit;
  Estimate merit;
};

// By how much `merit` beats `best` beyond `margin` standard errors.
double Lead(const Estimate& merit, const Estimate& best, double margin) {
  const Estimate difference = merit - best;
  return difference.value - margin * difference.StandardError();
}

class Contest {
 public:
  Contest(const BatchSource& source, const Referee& referee, Starts& starts,
          uint64_t seed, const Workers& workers)
      : source_(source),
        referee_(referee),
        starts_(starts),
        seed_(seed),
        workers_(workers) {}

  const Recipe& best() const { return best_.recipe; }

  // Fits the challengers side by side. The first ever is the one to beat.
  absl::Status Challenge(const std::vector<Challenger>& challengers,
                         int steps) {
    std::vector<Contestant> field;
    for (const auto& [recipe, margin] : challengers) {
      ASSIGN_OR_RETURN(const StartingPoint* start,
                       starts_.For(recipe, workers_));
      field.push_back({recipe, margin, Fit(recipe, *start, source_, seed_)});
    }
    std::vector<absl::Status> statuses(field.size());
    RETURN_IF_ERROR(
        workers_.ParallelFor(field.size(), 1, [&](size_t i, size_t, int) {
          statuses[i] = Advance(field[i], steps, workers_.Alone());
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

  Selection Finish() && {
    std::ranges::stable_sort(trials_, std::greater(), &Trial::validation_score);
    return {best_.recipe, std::move(trials_)};
  }

 private:
  absl::Status Advance(Contestant& contestant, int steps,
                       const Workers& workers) const {
    RETURN_IF_ERROR(contestant.fit->RunUntil(steps, workers));
    const Network& network = contestant.fit->network();
    const Ranker ranker{
        [&](std::span<const uint32_t> rows) { return network.Embed(rows); },
        contestant.recipe.distance()};
    ASSIGN_OR_RETURN(Assessment assessment, referee_.Assess(ranker, workers));
    contestant.recipe.steps = steps;
    contestant.merit = std::move(assessment.merit);
    return absl::OkStatus();
  }

  void Record(const Contestant& contestant) {
    trials_.push_back({contestant.recipe, contestant.merit.value});
  }

  const BatchSource& source_;
  const Referee& referee_;
  Starts& starts_;
  uint64_t seed_;
  const Workers& workers_;
  Contestant best_;
  std::vector<Trial> trials_;
};

}  // namespace

absl::StatusOr<Selection> SelectRecipe(
    const Examples& examples, const Baselines& baselines,
    const Supervision& supervision, const TrainingOptions& options,
    Starts& starts, const Workers& workers,
    const std::function<void(double)>& progress) {
  const size_t evidence = BatchSource(examples.size(), supervision).evidence();
  std::set<int32_t> classes;
  for (const LabelledRow& item : supervision.labelled)
    classes.insert(item.label);
  const Situation situation{
      .dimension = examples.dimension,
      .evidence = evidence,
      .labelled = 2 * supervision.labelled.size() > evidence,
      .classes = classes.size(),
      .options = options};
  const std::vector<Challenger> openings = OpeningRecipes(situation);
  const Recipe usual = openings.front().recipe;
  bool open = openings.size() > 1 || !options.steps;
  for (int round = 0; round < kVariationRounds; ++round) {
    open = open || !Variations(situation, usual, round).empty();
  }
  if (!open) return Selection{usual};

  const size_t anchors = std::clamp<size_t>(
      kAnchorCoordinates / usual.output_dimension, 100, 1000);
  const Split split =
      SetAsideForValidation(examples, supervision, anchors, 2 * anchors);
  ASSIGN_OR_RETURN(
      const Referee referee,
      Referee::Make(examples, baselines, split.withheld, supervision,
                    {2 * anchors, kCorpusRows}, workers));
  const BatchSource source(examples.size(), split.kept);
  if (referee.anchor_count() < kMinAnchors || source.empty()) {
    return Selection{usual};
  }

  Contest contest(source, referee, starts, options.seed, workers);
  // A long pinned length is for the final fit; settings are compared sooner.
  const int steps = std::min(usual.steps, Recipe().steps);
  RETURN_IF_ERROR(contest.Challenge(openings, std::min(steps, kOpeningSteps)));
  RETURN_IF_ERROR(contest.TrainBestUntil(steps));
  for (int round = 0; round < kVariationRounds; ++round) {
    progress((round + 1.0) / (kVariationRounds + 2));
    RETURN_IF_ERROR(
        contest.Challenge(Variations(situation, contest.best(), round), steps));
  }
  progress((kVariationRounds + 1.0) / (kVariationRounds + 2));
  if (!options.steps) {
    RETURN_IF_ERROR(contest.Lengthen(MaxSteps(situation, contest.best())));
    // Training can lose to no training with no sign in the loss.
    if (contest.best().steps == steps) {
      RETURN_IF_ERROR(contest.Challenge({{contest.best()}}, 0));
    }
  }
  Selection selection = std::move(contest).Finish();
  selection.recipe = WithPinned(selection.recipe, options);
  return selection;
}

}  // namespace nearbound::learner
