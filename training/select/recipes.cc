#include "training/select/recipes.h"

#include <algorithm>
#include <set>

#include "training/fit/starts.h"

namespace nearbound::learner {
namespace {

// Inputs up to this wide are more often tables than embeddings.
constexpr size_t kTableWidth = 64;
// From here, a hidden layer more often helps than overfits.
constexpr size_t kAmpleEvidence = 4000;
constexpr size_t kMaxWideSteps = 800;
constexpr float kNeighborShare = 0.6F;
// Attends to the nearest rivals alone, which pays once most of them are known
// to be rivals: with labels, or with ample pairs.
constexpr float kKeenSharpness = 18;

// As a prior does, the pull weighs less the more evidence there is for each
// feature.
float EvidenceEach(const Situation& situation) {
  return static_cast<float>(situation.evidence + 1) /
         static_cast<float>(std::min(situation.dimension, kNarrowFeatures));
}

// For items that fall into classes, which few coordinates tell apart.
Recipe ForClasses(const Situation& situation, Start start, bool scale_columns,
                  bool normalize) {
  const size_t d = situation.dimension;
  const size_t outputs =
      std::clamp<size_t>((2 * d + 15) / 16 * 16, 32, kNarrowOutputs);
  const bool narrow = outputs <= kNarrowOutputs / 2;
  Recipe recipe{.output_dimension = static_cast<int>(outputs),
                .start = start,
                .scale_columns = scale_columns,
                .normalize = normalize};
  // Between two classes, some similar item is near by chance, which leaves the
  // neighbourhood loss and the hard cases little but noise to learn from.
  const bool binary = situation.labelled && situation.classes <= 2;
  recipe.loss = binary ? Loss::kNPair : Loss::kNeighborhood;
  if (!situation.labelled) recipe.label_doubt = 0.4F;
  if (situation.labelled) recipe.sharpness = kKeenSharpness;
  const float evidence_each = EvidenceEach(situation);
  recipe.regularization =
      std::min((situation.labelled ? 5 : 3) / evidence_each, 10.0F);
  // Guesses about unjudged items help while judgements are scarce.
  if (situation.labelled ? !binary : evidence_each < 3) {
    recipe.neighbor_share = kNeighborShare;
  }
  recipe.batch_size = narrow && situation.evidence >= kAmpleEvidence ? 128 : 64;
  return recipe;
}

// Likewise for embeddings with judged pairs, whose start learns from those too.
// Presuming that neighbours match keeps the unjudged topics together.
Recipe ForEmbeddedClasses(const Situation& situation) {
  Recipe recipe = ForClasses(situation, Start::kPairs, false, true);
  recipe.shrinkage = 1;
  recipe.emphasis = 0.2F;
  recipe.label_doubt = 0.3F;
  recipe.regularization *= 0.7F;
  if (recipe.neighbor_share == 0) {
    recipe.neighbor_share = kNeighborShare / (situation.partial ? 1 : 2);
  }
  return recipe;
}

// For queries with few matches each. Telling those from their near neighbours
// takes the input's fine detail, and so its width.
Recipe ForMatching(const Situation& situation) {
  const size_t width = std::min(situation.dimension, kWideFeatures);
  const auto matches = static_cast<float>(situation.matches);
  Recipe recipe{.output_dimension = static_cast<int>(width),
                .start = Start::kPairs,
                .shrinkage = 0.4F,
                // Emphasis trusts that noise is low where none was seen.
                .emphasis = 0.3F * matches / (matches + 2.0F * width),
                .deviation = 0.25F,
                .sharpness = 28,
                .regularization = 1,
                .input_noise = 0.3F,
                .learning_rate = 0.01F,
                // About ten passes over the matches.
                .steps = static_cast<int>(std::clamp<size_t>(
                    situation.matches / 6, 50, kMaxWideSteps)),
                .merge_groups = false};
  // Only then is an unjudged neighbour most likely no match.
  if (situation.group_size < 4) {
    recipe.batch_negative_weight = 1;
    recipe.hard_negatives = 2;
  }
  return recipe;
}

// Starts as the base metric, at a deviation where the restriction is all but
// linear, so that training can change as little as it needs to.
Recipe FromIdentity(const Situation& situation) {
  Recipe recipe = ForMatching(situation);
  recipe.start = Start::kCoordinates;
  recipe.head =
      situation.dimension <= kWideFeatures ? Head::kLinear : Head::kDiagonal;
  recipe.output_dimension = static_cast<int>(situation.dimension);
  recipe.normalize = false;
  recipe.deviation = 0.1F;
  return recipe;
}

// Keeps the lengths of vectors, and what they say of an item whatever the
// query, as of its popularity. No distance can: it puts a query's own vector
// first.
Recipe WithDotProduct(Recipe recipe) {
  recipe.dot_product = true;
  recipe.normalize = false;
  return recipe;
}

// Separate, saturated coordinates, so that a wild cell costs one of them.
Recipe ForWildCells(const Situation& situation) {
  Recipe recipe = ForClasses(situation, Start::kCoordinates, true, false);
  recipe.head = Head::kDiagonal;
  recipe.output_dimension = static_cast<int>(situation.dimension);
  recipe.deviation = 2;
  recipe.p = 1;
  return recipe;
}

// Pins the user's settings, and makes the others agree with them.
Recipe Constrained(Recipe recipe, const Situation& situation) {
  const TrainingOptions& options = situation.options;
  recipe = WithPinned(recipe, options);
  // Nothing else can keep a dot product among the unjudged topics.
  if (situation.dot && situation.localized) recipe.dot_product = true;
  if (options.RulesOutDotProduct()) recipe.dot_product = false;
  if (recipe.dot_product) {
    recipe.restriction = Restriction::kNone;
    recipe.p = 2;
  }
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

// Vectors that an encoder has normalised stay well within this, even in half
// precision.
bool LengthsVary(const Examples& examples) {
  constexpr float kTolerance = 1.05F;
  std::vector<float> lengths = ToVector(
      VectorsOf(examples).topRows(examples.item_count).rowwise().norm());
  return !lengths.empty() &&
         Quantile(lengths, 0.99) > kTolerance * Quantile(lengths, 0.01);
}

}  // namespace

Situation SituationOf(const Examples& examples, const Model& raw,
                      const BatchSource& source,
                      const TrainingOptions& options) {
  const Supervision& supervision = source.supervision();
  std::set<int32_t> classes;
  for (const LabelledRow& item : supervision.labelled) {
    classes.insert(item.label);
  }
  const size_t similar =
      std::ranges::count(supervision.pairs, true, &JudgedPair::similar);
  const size_t pairs = supervision.pairs.size();
  Situation situation{
      .dimension = examples.dimension,
      .evidence = source.evidence(),
      .matches = std::max(similar + supervision.triplets.size(),
                          source.evidence() / 2),
      .group_size = source.TypicalGroupSize(),
      .labelled = 2 * supervision.labelled.size() > source.evidence(),
      .classes = classes.size(),
      .dot = raw.distance().is_dot(),
      .options = options};
  situation.lengths_vary = situation.dot && LengthsVary(examples);
  situation.clustered =
      situation.labelled
          ? situation.group_size >= 10
          : source.empty() || (similar < pairs && 3 * similar > pairs);
  // Clicks settle the matches among the results sooner than the mismatches.
  if (!situation.labelled && supervision.shown.size() > pairs) {
    double matches = 0;
    for (const ShownPair& pair : supervision.shown)
      matches += pair.belief.chance;
    situation.clustered = 3 * matches > supervision.shown.size();
  }
  return situation;
}

std::vector<Challenger> OpeningRecipes(const Situation& situation) {
  const auto starting = [&](Start start, bool scale_columns, bool normalize) {
    return ForClasses(situation, start, scale_columns, normalize);
  };
  const Recipe table = starting(Start::kWhitened, true, false);
  const Recipe euclidean = starting(Start::kPlain, false, false);
  const Recipe neighbors = starting(Start::kNeighbors, false, true);
  const Recipe pairs = ForEmbeddedClasses(situation);
  const bool embedding = situation.dimension > kTableWidth;

  std::vector<Recipe> recipes;
  if (!embedding) {
    recipes = {starting(Start::kPlain, true, false), table, euclidean,
               neighbors};
    if (!situation.clustered) recipes.push_back(ForMatching(situation));
  } else if (!situation.clustered) {
    recipes = {ForMatching(situation), FromIdentity(situation), pairs, table};
  } else if (situation.labelled) {
    recipes = {neighbors, starting(Start::kWhitened, false, true), euclidean,
               table};
  } else {
    recipes = {pairs, ForMatching(situation), euclidean, table};
  }
  if (situation.dimension <= kNarrowOutputs) {
    recipes.push_back(ForWildCells(situation));
  }
  // Where lengths differ, giving them up can lose far more than any start
  // gains.
  const bool dot = situation.dot && !situation.options.RulesOutDotProduct();
  const bool dot_first = dot && situation.lengths_vary;
  if (dot) {
    recipes.insert(dot_first ? recipes.begin() : recipes.end(),
                   {WithDotProduct(FromIdentity(situation)),
                    WithDotProduct(ForMatching(situation))});
  }
  std::vector<Challenger> challengers;
  for (const Recipe& recipe : recipes) {
    if (situation.localized && recipe.head == Head::kDiagonal) continue;
    double margin = embedding && !situation.labelled ? kFirmMargin : 1;
    // That default is the safest start, but seldom the best.
    if (dot_first) margin = recipe.dot_product ? 0 : 1;
    AddUnlessPresent({recipe, margin}, situation, challengers);
  }
  return challengers;
}

int MaxSteps(const Situation& situation, const Recipe& recipe) {
  // Labels make every two items a pair, so they take longer to exhaust.
  const size_t epochs = situation.labelled ? 60 : 40;
  const size_t ceiling = recipe.output_dimension > kNarrowOutputs
                             ? kMaxWideSteps
                         : situation.labelled ? 6400
                                              : 3200;
  return static_cast<int>(std::clamp<size_t>(
      epochs * situation.evidence / recipe.batch_size, 800, ceiling));
}

std::vector<Challenger> Variations(const Situation& situation,
                                   const Recipe& best, int round) {
  // A wide fit is slow, and its start has done most of what can be done.
  if (best.output_dimension > kNarrowOutputs && !situation.clustered) return {};
  std::vector<Challenger> challengers{{best}};
  const auto vary = [&]<typename T>(T Recipe::*setting, T value,
                                    double margin = 1) {
    Challenger challenger{best, margin};
    challenger.recipe.*setting = value;
    AddUnlessPresent(challenger, situation, challengers);
  };
  const bool ample = situation.evidence >= kAmpleEvidence;
  if (round == 0) {
    // Validation cannot see what this does for the unjudged topics.
    if (!situation.partial) {
      vary(&Recipe::neighbor_share,
           best.neighbor_share > 0 ? 0 : kNeighborShare);
    }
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
