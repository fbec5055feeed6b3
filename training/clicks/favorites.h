// Finds items that are called similar to queries of every kind.
#pragma once

#include <cstddef>

#include "metric/model.h"
#include "training/examples.h"
#include "training/supervision.h"

namespace nearbound::learner {

// Where clicks are sent as similar pairs, an item that people click whatever
// they searched for would chain all of its queries into one group. Such an item
// has far more queries than most, and they are hardly nearer to it than any
// others, though most matches are near. Removes the pairs and triplets that
// prefer one, and returns their number.
size_t RemoveFavorites(const Examples& examples, const Model& live,
                       Supervision& supervision);

}  // namespace nearbound::learner
