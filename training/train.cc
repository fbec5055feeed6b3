#include "training/train.h"

#include <utility>

#include "base/status.h"
#include "training/fit.h"
#include "training/gate.h"
#include "training/groups.h"
#include "training/selection.h"

namespace nearbound::learner {
namespace {

// Where each stage ends, as a share of the whole.
constexpr double kSelected = 0.8;
constexpr double kFitted = 0.95;

absl::Status CheckUsable(const Examples& examples, const Supervision& usable,
                         size_t skipped) {
  const absl::Status enough = CheckSupervision(
      usable.pairs.size(), usable.triplets.size(), usable.labelled.size());
  if (!enough.ok() && skipped > 0) {
    return FailedPrecondition(
        "%s; %d more were skipped for joining equal vectors",
        std::string(enough.message()), skipped);
  }
  RETURN_IF_ERROR(enough);
  if (!BatchSource(examples.size(), usable).empty()) return absl::OkStatus();
  return FailedPrecondition(
      "nothing is known to be similar, so there is nothing to learn; add "
      "similar pairs or triplets, or labels that several items share");
}

struct Fitted {
  std::shared_ptr<const Model> model;
  std::vector<LossPoint> loss_curve;
};

// `progress` is told the share done.
absl::StatusOr<Fitted> FitRecipe(const Examples& examples,
                                 const Supervision& supervision,
                                 const Recipe& recipe, uint64_t seed,
                                 Starts& starts, const Workers& workers,
                                 const std::function<void(double)>& progress) {
  constexpr int kProgressSteps = 100;
  const BatchSource source(examples.size(), supervision);
  ASSIGN_OR_RETURN(const StartingPoint* start, starts.For(recipe, workers));
  Fit fit(recipe, *start, source, seed);
  for (int done = 0; done < recipe.steps; done += kProgressSteps) {
    progress(static_cast<double>(done) / recipe.steps);
    RETURN_IF_ERROR(
        fit.RunUntil(std::min(recipe.steps, done + kProgressSteps), workers));
  }
  const auto model = Model::Create(fit.network().Export());
  if (!model.ok()) {
    return FailedPrecondition(
        "training diverged (%s); lower learning_rate, or leave the training "
        "options unset",
        std::string(model.status().message()));
  }
  return Fitted{*model, fit.LossCurve()};
}

absl::StatusOr<TrainingResult> Learn(const Examples& examples,
                                     const Baselines& baselines,
                                     const TrainingOptions& options,
                                     const Workers& workers,
                                     const Progress& progress) {
  RETURN_IF_ERROR(options.ValidateFor(examples.dimension));
  const Supervision usable = UsableSupervision(examples);
  const size_t skipped = examples.pairs.size() + examples.triplets.size() -
                         usable.judgement_count();
  RETURN_IF_ERROR(CheckUsable(examples, usable, skipped));
  const Split split = HoldOut(examples, usable);
  const Supervision& kept = split.kept;

  TrainingResult result;
  TrainingReport& report = result.report;
  report.seed = options.seed;
  report.live_version = baselines.live_version;
  report.counts = {
      .items = examples.item_count,
      .pairs = examples.pairs.size(),
      .triplets = examples.triplets.size(),
      .labelled_items = usable.labelled.size(),
      .held_out_judgements = usable.judgement_count() - kept.judgement_count(),
      .skipped_judgements = skipped,
      .contradictory_judgements =
          CountContradictions(FindGroups(examples.size(), usable), usable)};

  Candidate candidate{.automatic = options == TrainingOptions{options.seed}};
  {  // The starts' features are the bulk of the memory, and the gate needs
     // none.
    Starts starts(examples, kept.rows.empty() ? usable.rows : kept.rows,
                  baselines.raw->parameters().normalize_input, options.seed);
    const auto choosing = [&](double share) {
      progress(kSelected * share, "choosing a recipe");
    };
    choosing(0);
    ASSIGN_OR_RETURN(Selection selection,
                     SelectRecipe(examples, baselines, kept, options, starts,
                                  workers, choosing));
    report.recipe = selection.recipe;
    report.trials = std::move(selection.trials);

    std::vector<Split> splits = StandInSplits(examples, baselines, split);
    const double stride =
        (kFitted - kSelected) / static_cast<double>(splits.size() + 1);
    const auto fit = [&](const Supervision& supervision, size_t turn) {
      return FitRecipe(
          examples, supervision, report.recipe, report.seed, starts, workers,
          [&](double share) {
            progress(kSelected + stride * (static_cast<double>(turn) + share),
                     "fitting");
          });
    };
    ASSIGN_OR_RETURN(Fitted whole, fit(kept, 0));
    candidate.model = whole.model;
    report.loss_curve = std::move(whole.loss_curve);
    for (size_t i = 0; i < splits.size(); ++i) {
      ASSIGN_OR_RETURN(const Fitted part, fit(splits[i].kept, i + 1));
      candidate.stand_ins.push_back(
          {part.model, std::move(splits[i].withheld)});
    }
  }

  progress(kFitted, "checking on held-out data");
  ModelParameters parameters = candidate.model->parameters();
  ASSIGN_OR_RETURN(
      parameters.calibration,
      RunGate(examples, baselines, split.withheld, candidate, workers, report));
  ASSIGN_OR_RETURN(result.model, Model::Create(std::move(parameters)));
  result.promote = report.verdict == Verdict::kBetter;
  return result;
}

}  // namespace
}  // namespace nearbound::learner

namespace nearbound {

absl::Status CheckSupervision(size_t pairs, size_t triplets,
                              size_t labelled_items) {
  constexpr size_t kMinSupervision = 20;
  if (pairs + triplets + labelled_items >= kMinSupervision) {
    return absl::OkStatus();
  }
  return FailedPrecondition(
      "too few pairs to train on: there are %d pairs, %d triplets and %d "
      "labelled items, and at least %d are needed in all; add judged pairs "
      "(about a thousand show a gain reliably) or name a label field",
      pairs, triplets, labelled_items, kMinSupervision);
}

absl::StatusOr<TrainingResult> Train(const Examples& examples,
                                     const Baselines& baselines,
                                     const TrainingOptions& options,
                                     const Workers& workers,
                                     const Progress& progress) {
  return learner::Learn(
      examples, baselines, options, workers,
      progress ? progress : [](double, std::string_view) {});
}

}  // namespace nearbound
