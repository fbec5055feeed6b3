#include "training/options.h"

#include "base/status.h"
#include "metric/model.h"

namespace nearbound {
namespace {

// Calls visit(setting of the recipe, the same setting of the options).
template <typename Settings, typename Options, typename Visit>
void ForEachSetting(Settings& recipe, Options& options, const Visit& visit) {
  visit(recipe.loss, options.loss);
  visit(recipe.restriction, options.restriction);
  visit(recipe.p, options.p);
  visit(recipe.omega, options.omega);
  visit(recipe.head, options.head);
  visit(recipe.output_dimension, options.output_dimension);
  visit(recipe.hidden_units, options.hidden_units);
  visit(recipe.start, options.start);
  visit(recipe.shrinkage, options.shrinkage);
  visit(recipe.emphasis, options.emphasis);
  visit(recipe.scale_columns, options.scale_columns);
  visit(recipe.normalize, options.normalize);
  visit(recipe.deviation, options.deviation);
  visit(recipe.similar_margin, options.similar_margin);
  visit(recipe.dissimilar_margin, options.dissimilar_margin);
  visit(recipe.sharpness, options.sharpness);
  visit(recipe.label_doubt, options.label_doubt);
  visit(recipe.regularization, options.regularization);
  visit(recipe.input_noise, options.input_noise);
  visit(recipe.learning_rate, options.learning_rate);
  visit(recipe.steps, options.steps);
  visit(recipe.batch_size, options.batch_size);
  visit(recipe.merge_groups, options.merge_groups);
  visit(recipe.batch_negative_weight, options.batch_negative_weight);
  visit(recipe.neighbor_share, options.neighbor_share);
  visit(recipe.hard_negatives, options.hard_negatives);
  visit(recipe.localize, options.localize);
  visit(recipe.dot_product, options.dot_product);
}

template <typename T>
absl::Status CheckRange(const char* name, std::optional<T> value, double low,
                        double high) {
  if (!value ||
      (*value >= static_cast<T>(low) && *value <= static_cast<T>(high))) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "the training option %s is %g; give a value from %g to %g, or leave it "
      "out to have it chosen",
      name, static_cast<double>(*value), low, high);
}

absl::Status CheckMargins(const TrainingOptions& options) {
  const double bound = options.restriction == Restriction::kNone ? 1000 : 1;
  RETURN_IF_ERROR(
      CheckRange("similar_margin", options.similar_margin, 0, bound));
  RETURN_IF_ERROR(
      CheckRange("dissimilar_margin", options.dissimilar_margin, 0, bound));
  const double similar = options.similar_margin.value_or(0);
  const double dissimilar = options.dissimilar_margin.value_or(bound);
  if (similar < dissimilar) return absl::OkStatus();
  return InvalidArgument(
      "the training option similar_margin (%g) must be below "
      "dissimilar_margin (%g)",
      similar, dissimilar);
}

}  // namespace

bool TrainingOptions::RulesOutDotProduct() const {
  return dot_product == false || p == 1 || similar_margin ||
         dissimilar_margin ||
         restriction.value_or(Restriction::kNone) != Restriction::kNone;
}

absl::Status TrainingOptions::Validate() const {
  for (const absl::Status& status : {
           CheckRange("p", p, 1, 2),
           CheckRange("omega", omega, 1e-3, 1e3),
           CheckRange("output_dimension", output_dimension, 1, kMaxDimension),
           CheckRange("hidden_units", hidden_units, 1, kMaxDimension),
           CheckRange("shrinkage", shrinkage, 0, 1000),
           CheckRange("emphasis", emphasis, 0, 1),
           CheckRange("deviation", deviation, 0.01, 100),
           CheckMargins(*this),
           CheckRange("sharpness", sharpness, 0.1, 1000),
           CheckRange("label_doubt", label_doubt, 0, 0.9),
           CheckRange("regularization", regularization, 0, 1000),
           CheckRange("input_noise", input_noise, 0, 10),
           CheckRange("learning_rate", learning_rate, 1e-6, 10),
           CheckRange("steps", steps, 0, 100'000),
           CheckRange("batch_size", batch_size, 2, 1024),
           CheckRange("batch_negative_weight", batch_negative_weight, 0, 1),
           CheckRange("neighbor_share", neighbor_share, 0, 0.9),
           CheckRange("hard_negatives", hard_negatives, 0, 8),
       }) {
    RETURN_IF_ERROR(status);
  }
  if (head == Head::kDiagonal && start && start != Start::kCoordinates) {
    return InvalidArgument(
        "a diagonal head cannot rotate the input; set the training option "
        "start to coordinates, or leave it out");
  }
  if (dot_product == true && RulesOutDotProduct()) {
    return InvalidArgument(
        "a dot product has no restriction, no margins and p = 2; leave out "
        "those training options, or dot_product");
  }
  if (localize == true && p == 1) {
    return InvalidArgument(
        "a localized model has p = 2; leave out the training option p or "
        "localize");
  }
  return absl::OkStatus();
}

absl::Status TrainingOptions::ValidateFor(size_t dimension) const {
  RETURN_IF_ERROR(Validate());
  if (localize == true && dimension > kMaxLocalizedDimension) {
    return InvalidArgument(
        "the training option localize takes vectors of at most %d dimensions, "
        "but these have %d; leave it out",
        kMaxLocalizedDimension, dimension);
  }
  if (head == Head::kDiagonal && output_dimension &&
      *output_dimension != dimension) {
    return InvalidArgument(
        "a diagonal head keeps the input's %d dimensions, but the training "
        "option output_dimension is %d; leave it out, or choose a linear head",
        dimension, *output_dimension);
  }
  return absl::OkStatus();
}

Recipe WithPinned(Recipe recipe, const TrainingOptions& options) {
  ForEachSetting(recipe, options, [](auto& setting, const auto& pinned) {
    // NOLINTNEXTLINE(bugprone-optional-value-conversion): few are optional.
    if (pinned) setting = *pinned;
  });
  return recipe;
}

TrainingOptions PinAll(const Recipe& recipe, uint64_t seed) {
  TrainingOptions options{.seed = seed};
  ForEachSetting(recipe, options,
                 [](const auto& setting, auto& pinned) { pinned = setting; });
  return options;
}

}  // namespace nearbound
