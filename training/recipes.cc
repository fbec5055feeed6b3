#include "training/recipes.h"

#include <algorithm>

#include "training/features.h"

namespace nearbound::learner {
namespace {

// Search time and memory grow with the output, and quality hardly does past
// this.
constexpr size_t kMaxOutputs = 128;
// Inputs up to this wide are more often tables than embeddings.
constexpr size_t kTableWidth = 64;
// From here, a hidden layer more often helps than overfits.
constexpr size_t kAmpleEvidence = 4000;
constexpr float kNeighborShare = 0.6F;
// Attends to the nearest rivals alone, which pays once most of them are known
// to be rivals: with labels, or with ample pairs.
constexpr float kKeenSharpness = 18;

Recipe BaseRecipe(const Situation& situation) {
  const size_t d = situation.dimension;
  const size_t outputs =
      std::clamp<size_t>((2 * d + 15) / 16 * 16, 32, kMaxOutputs);
  const bool narrow = outputs <= kMaxOutputs / 2;
  Recipe recipe;
  // Between two classes, some similar item is near by chance, which leaves the
  // neighbourhood loss and the hard cases little but noise to learn from.
  const bool binary = situation.labelled && situation.classes <= 2;
  recipe.loss = binary ? Loss::kNPair : Loss::kNeighborhood;
  if (!situation.labelled) recipe.label_doubt = 0.4F;
  if (situation.labelled) recipe.sharpness = kKeenSharpness;
  recipe.output_dimension = static_cast<int>(outputs);
  // As a prior does, the pull weighs less the more evidence there is for each
  // feature.
  const float evidence_each = static_cast<float>(situation.evidence + 1) /
                              static_cast<float>(std::min(d, kMaxComponents));
  recipe.regularization =
      std::min((situation.labelled ? 5 : 3) / evidence_each, 10.0F);
  // Guesses about unjudged items help while judgements are scarce.
  if (situation.labelled ? !binary : evidence_each < 3)
    recipe.neighbor_share = kNeighborShare;
  recipe.batch_size = narrow && situation.evidence >= kAmpleEvidence ? 128 : 64;
  return recipe;
}

// Pins the user's settings, and makes the others agree with them.
Recipe Constrained(Recipe recipe, const Situation& situation) {
  const TrainingOptions& options = situation.options;
  recipe = WithPinned(recipe, options);
  const auto d = static_cast<int>(situation.dimension);
  if (recipe.head == Head::kDiagonal && !options.head &&
      (recipe.start != Start::kCoordinates || recipe.output_dimension != d)) {
    recipe.head = Head::kLinear;
  }
  if (recipe.head == Head::kDiagonal) recipe.start = Start::kCoordinates;
  // Fewer outputs than columns would add unrelated columns together.
  if (recipe.start == Start::kCoordinates && !options.output_dimension) {
    recipe.output_dimension = d;
  }
  return recipe;
}

void AddUnlessPresent(Challenger challenger, const Situation& situation,
                      std::vector<Challenger>& challengers) {
  challenger.recipe = Constrained(challenger.recipe, situation);
  if (std::ranges::count(challengers, challenger.recipe, &Challenger::recipe) ==
      0) {
    challengers.push_back(challenger);
  }
}

}  // namespace

std::vector<Challenger> OpeningRecipes(const Situation& situation) {
  const auto starting = [&](Start start, bool scale_columns, bool normalize) {
    Recipe recipe = BaseRecipe(situation);
    recipe.start = start;
    recipe.scale_columns = scale_columns;
    recipe.normalize = normalize;
    return recipe;
  };
  const Recipe embedding = starting(Start::kNeighbors, false, true);
  const Recipe table = starting(Start::kWhitened, true, false);
  const Recipe euclidean = starting(Start::kPlain, false, false);
  // Separate, saturated coordinates, so that a wild cell costs one of them.
  Recipe robust = starting(Start::kCoordinates, true, false);
  robust.head = Head::kDiagonal;
  robust.output_dimension = static_cast<int>(situation.dimension);
  robust.deviation = 2;
  robust.p = 1;

  std::vector<Recipe> recipes =
      situation.dimension <= kTableWidth
          ? std::vector{starting(Start::kPlain, true, false), table, euclidean,
                        embedding}
          : std::vector{embedding, starting(Start::kWhitened, false, true),
                        euclidean, table};
  if (situation.dimension <= kMaxOutputs) recipes.push_back(robust);
  std::vector<Challenger> challengers;
  for (const Recipe& recipe : recipes) {
    AddUnlessPresent({recipe}, situation, challengers);
  }
  return challengers;
}

int MaxSteps(const Situation& situation, const Recipe& recipe) {
  // Labels make every two items a pair, so they take longer to exhaust.
  const size_t epochs = situation.labelled ? 60 : 40;
  const size_t ceiling = situation.labelled ? 6400 : 3200;
  return static_cast<int>(std::clamp<size_t>(
      epochs * situation.evidence / recipe.batch_size, 800, ceiling));
}

std::vector<Challenger> Variations(const Situation& situation,
                                   const Recipe& best, int round) {
  std::vector<Challenger> challengers{{best}};
  const auto vary = [&]<typename T>(T Recipe::*setting, T value,
                                    double margin = 1) {
    Challenger challenger{best, margin};
    challenger.recipe.*setting = value;
    AddUnlessPresent(challenger, situation, challengers);
  };
  const bool ample = situation.evidence >= kAmpleEvidence;
  if (round == 0) {
    vary(&Recipe::neighbor_share, best.neighbor_share > 0 ? 0 : kNeighborShare);
    vary(&Recipe::loss,
         best.loss == Loss::kNPair ? Loss::kNeighborhood : Loss::kNPair);
  } else if (round == 1) {
    vary(&Recipe::regularization, best.regularization * 5);
    vary(&Recipe::regularization, best.regularization / 5);
  } else if (round == 2) {
    vary(&Recipe::head, Head::kResidual, ample ? -1 : 1);
    if (!situation.labelled) vary(&Recipe::merge_groups, false);
  } else if (situation.labelled) {
    if (round == 3) vary(&Recipe::input_noise, 0.6F, 0);
  } else if (ample && round == 3) {
    // Its worth shows only in a longer fit.
    vary(&Recipe::input_noise, 0.3F, -1);
  } else if (ample) {
    vary(&Recipe::sharpness, kKeenSharpness, -1);
  }
  challengers.erase(challengers.begin());
  return challengers;
}

}  // namespace nearbound::learner
