#include "training/train.h"

#include <map>
#include <utility>

#include "base/status.h"
#include "training/clicks/interpret.h"
#include "training/fit/fit.h"
#include "training/fit/localize.h"
#include "training/gate/gate.h"
#include "training/gate/pool.h"
#include "training/groups.h"
#include "training/select/keywords.h"
#include "training/select/selection.h"

namespace nearbound::learner {
namespace {

// Where each stage ends, as a share of the whole.
constexpr double kSelected = 0.8;
constexpr double kFitted = 0.95;

// Enough to choose one number by.
constexpr size_t kWitnessAnchors = 400;

// Such a field is more likely a name or a text than a class.
absl::Status CheckLabels(const Examples& examples,
                         const std::vector<LabelledRow>& labelled) {
  std::map<int32_t, size_t> sizes;
  for (const LabelledRow& item : labelled) ++sizes[item.label];
  size_t shared = 0;
  for (const auto& [label, size] : sizes) shared += size > 1 ? size : 0;
  // A sample that is half the collection misses half of an item's partners.
  if (10 * shared * examples.collection_size >=
      labelled.size() * examples.item_count)
    return absl::OkStatus();
  return FailedPrecondition(
      "the label field's values are nearly all distinct: only %d of %d items "
      "share theirs with another. Name a field that holds a class, or add the "
      "few matches as similar pairs",
      shared, labelled.size());
}

absl::Status CheckUsable(const Examples& examples, const Supervision& usable,
                         const TrainingCounts& counts) {
  const absl::Status enough = CheckSupervision(
      usable.pairs.size(), usable.triplets.size(), usable.labelled.size());
  if (counts.searches > 0 &&
      (!enough.ok() || BatchSource(examples, usable).empty())) {
    return FailedPrecondition(
        "too few clicks to train on: %d searches have %d clicks on stored "
        "items, of which about %d are stray; send more feedback (a few "
        "thousand searches show a gain), or add judged pairs",
        counts.searches, counts.clicks, counts.stray_clicks);
  }
  if (!enough.ok() && counts.skipped_judgements > 0) {
    return FailedPrecondition(
        "%s; %d more were skipped for joining equal vectors",
        std::string(enough.message()), counts.skipped_judgements);
  }
  RETURN_IF_ERROR(enough);
  RETURN_IF_ERROR(CheckLabels(examples, usable.labelled));
  if (!BatchSource(examples, usable).empty()) return absl::OkStatus();
  return FailedPrecondition(
      "nothing is known to be similar, so there is nothing to learn; add "
      "similar pairs or triplets, or labels that several items share");
}

absl::Status CheckDotProduct(const TrainingOptions& options, bool dot) {
  if (!dot && options.dot_product == true) {
    return InvalidArgument(
        "the training option dot_product is for a collection whose metric is "
        "dot; leave it out");
  }
  if (dot && options.localize == true && options.RulesOutDotProduct()) {
    return InvalidArgument(
        "a localized model of a dot collection is a dot product, with no "
        "restriction and no margins; leave out those training options, or "
        "localize");
  }
  return absl::OkStatus();
}

// Without the pairs that were inferred from clicks.
Supervision JudgedPart(Supervision supervision) {
  std::erase_if(supervision.pairs, std::mem_fn(&JudgedPair::inferred));
  return supervision;
}

TrainingCounts Count(const Examples& examples, const Interpretation& known,
                     const Supervision& kept) {
  const Supervision judged = JudgedPart(known.supervision);
  TrainingCounts counts = known.counts;
  counts.items = examples.item_count;
  counts.pairs = examples.pairs.size();
  counts.triplets = examples.triplets.size();
  counts.labelled_items = judged.labelled.size();
  counts.held_out_judgements =
      judged.judgement_count() - JudgedPart(kept).judgement_count();
  counts.contradictory_judgements =
      CountContradictions(FindGroups(examples.size(), judged), judged);
  return counts;
}

struct Fitted {
  std::shared_ptr<const Model> model;
  std::vector<LossPoint> loss_curve;
};

absl::StatusOr<Fitted> FitRecipe(const Examples& examples, const Model& raw,
                                 const Supervision& supervision,
                                 const Recipe& recipe, uint64_t seed,
                                 Starts& starts, const Workers& workers,
                                 const std::function<void(double)>& progress) {
  constexpr int kProgressSteps = 100;
  const BatchSource source(examples, supervision);
  ASSIGN_OR_RETURN(const StartingPoint start,
                   starts.For(recipe, source, workers));
  Fit fit(recipe, start, source, seed);
  for (int done = 0; done < recipe.steps; done += kProgressSteps) {
    progress(static_cast<double>(done) / recipe.steps);
    RETURN_IF_ERROR(
        fit.RunUntil(std::min(recipe.steps, done + kProgressSteps), workers));
  }
  auto model = Model::Create(fit.network().Export());
  if (model.ok() && recipe.localize) {
    if (const auto region = FindJudgedRegion(examples, raw, supervision)) {
      model = Model::Create(Localize(examples, raw, **model, *region));
    }
  }
  if (!model.ok()) {
    return FailedPrecondition(
        "training diverged (%s); lower learning_rate, or leave the training "
        "options unset",
        std::string(model.status().message()));
  }
  return Fitted{*model, fit.LossCurve()};
}

// Localizing gives a model the input's width, a matrix for a head, p = 2 and a
// `dot` collection's dot product, so it is not done unasked to one whose shape
// is pinned.
bool NeedsLocalizing(const std::optional<Region>& region,
                     const TrainingOptions& options, bool dot) {
  if (dot && options.RulesOutDotProduct()) return false;
  return region && options.localize.value_or(
                       region->separate && !options.output_dimension &&
                       options.p != 1 && options.head != Head::kDiagonal);
}

absl::StatusOr<TrainingResult> Learn(const Examples& examples,
                                     const Baselines& baselines,
                                     const TrainingOptions& options,
                                     const Workers& workers,
                                     const Progress& progress) {
  RETURN_IF_ERROR(options.ValidateFor(examples.dimension));
  const bool dot = baselines.raw->distance().is_dot();
  RETURN_IF_ERROR(CheckDotProduct(options, dot));
  ASSIGN_OR_RETURN(const Interpretation known,
                   Interpret(examples, baselines, workers));
  const Supervision& usable = known.supervision;
  RETURN_IF_ERROR(CheckUsable(examples, usable, known.counts));
  const Split split = HoldOut(examples, usable);
  const Supervision& kept = split.kept;

  TrainingResult result;
  TrainingReport& report = result.report;
  report.seed = options.seed;
  report.live_version = baselines.live_version;
  report.counts = Count(examples, known, kept);

  Candidate candidate;
  std::vector<StandIn> witnesses;
  {  // The starts' features are the bulk of the memory, and the gate needs
     // none.
    Starts starts(examples, kept.rows.empty() ? usable.rows : kept.rows,
                  baselines.raw->parameters().normalize_input, options.seed);
    const auto choosing = [&](double share) {
      progress(kSelected * share, "choosing a recipe");
    };
    choosing(0);
    const std::optional<Region> region =
        FindJudgedRegion(examples, *baselines.raw, kept);
    const BatchSource source(examples, kept);
    Situation situation =
        SituationOf(examples, *baselines.raw, source, options);
    situation.partial = region && region->partial;
    situation.localized = NeedsLocalizing(region, options, dot);
    if (examples.dimension > kMaxLocalizedDimension) {
      candidate.strays = std::exchange(situation.localized, false);
    }
    ASSIGN_OR_RETURN(Selection selection,
                     SelectRecipe(examples, baselines, source, situation,
                                  starts, workers, choosing));
    report.recipe = selection.recipe;
    report.trials = std::move(selection.trials);

    report.recipe.localize = situation.localized;
    if (region && situation.localized) {
      report.unjudged_share = region->unjudged_share;
    }

    // The candidate and its stand-ins are fitted side by side. Worker 0 is the
    // calling thread.
    std::vector<Split> splits =
        StandInSplits(examples, baselines, split, selection.decided_by);
    // Keywords need one fit that leaves anchors out, even if the gate needs
    // none.
    const bool only_witness =
        splits.empty() && HasKeywordQueries(examples, kept);
    if (only_witness)
      splits.push_back(
          SetAsideForValidation(examples, kept, kWitnessAnchors, 0));
    std::vector<absl::StatusOr<Fitted>> fitted(splits.size() + 1);
    const double stride = (kFitted - kSelected) / fitted.size();
    RETURN_IF_ERROR(workers.ParallelFor(
        fitted.size(), 1, [&](size_t i, size_t, int worker) {
          fitted[i] = FitRecipe(
              examples, *baselines.raw, i == 0 ? kept : splits[i - 1].kept,
              report.recipe, report.seed, starts,
              splits.empty() ? workers : workers.Alone(), [&](double share) {
                if (worker != 0) return;
                progress(kSelected + stride * (i + share), "fitting");
              });
        }));
    for (const auto& each : fitted) RETURN_IF_ERROR(each.status());
    candidate.model = fitted[0]->model;
    report.loss_curve = std::move(fitted[0]->loss_curve);
    for (size_t i = 0; i < splits.size(); ++i) {
      candidate.stand_ins.push_back(
          {fitted[i + 1]->model, std::move(splits[i].withheld)});
    }
    if (HasKeywordQueries(examples, kept)) witnesses = candidate.stand_ins;
    if (only_witness) candidate.stand_ins.clear();
  }
  if (examples.learns_keyword_weight) {
    RETURN_IF_ERROR(WeighKeywords(examples, baselines, kept, witnesses,
                                  candidate, workers));
    report.keyword_weight = candidate.model->keyword_weight();
  }

  progress(kFitted, "checking on held-out data");
  ModelParameters parameters = candidate.model->parameters();
  ASSIGN_OR_RETURN(parameters.calibration,
                   RunGate(examples, baselines, usable, split.withheld,
                           candidate, workers, report));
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

size_t TrainingBytes(size_t rows, size_t dimension, size_t anchors) {
  // The rows are kept raw, scaled and embedded, and a matrix of weights with
  // its state under Adam and its start's factors.
  constexpr size_t kCopiesOfEachRow = 4;
  constexpr size_t kCopiesOfTheWeights = 12;
  constexpr size_t kPoolBytes = 32 << 10;
  const size_t searched = std::min(anchors, learner::GateLimits(rows).anchors);
  const size_t floats = kCopiesOfEachRow * rows * dimension +
                        kCopiesOfTheWeights * dimension *
                            std::min(dimension, learner::kWideFeatures) +
                        learner::kContenders * searched * rows;
  return floats * sizeof(float) + searched * kPoolBytes;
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
