// The recipes that the automatic learner considers.
#pragma once

#include <cstddef>
#include <vector>

#include "training/fit/batches.h"
#include "training/options.h"

namespace nearbound::learner {

// All that the recipes know of the data.
struct Situation {
  size_t dimension = 0;
  size_t evidence = 0;    // As BatchSource counts it.
  size_t matches = 0;     // Roughly, the pairs that are known to be similar.
  size_t group_size = 0;  // Of a typical group of similar rows.
  bool labelled = false;  // Whether most of the evidence is class labels.
  size_t classes = 0;
  // Whether an item's near neighbours are often matches, as within a class.
  bool clustered = true;
  bool partial = false;       // Whether some topics were not judged at all.
  bool localized = false;     // Whether the model will be, which rotates it.
  bool dot = false;           // Whether the base metric is the dot product.
  bool lengths_vary = false;  // Whether it then differs much from the cosine.
  TrainingOptions options;
};

Situation SituationOf(const Examples& examples, const Model& raw,
                      const BatchSource& source,
                      const TrainingOptions& options);

// A recipe, and by how many standard errors it must beat the best so far to
// replace it. That is negative for one that is better more often than not.
struct Challenger {
  Recipe recipe;
  double margin = 1;
};

// The margin where the default is seldom beaten, or the evidence is thin.
inline constexpr double kFirmMargin = 2;

// One recipe for each promising start, the default first. Never empty.
std::vector<Challenger> OpeningRecipes(const Situation& situation);

// The longest fit worth trying.
int MaxSteps(const Situation& situation, const Recipe& recipe);

inline constexpr int kVariationRounds = 5;

// Recipes that differ from `best` in one setting that is not pinned.
std::vector<Challenger> Variations(const Situation& situation,
                                   const Recipe& best, int round);

}  // namespace nearbound::learner
