// Confines a model to the part of a collection that was judged. Nothing can
// show how a model treats topics that nobody judged, so there it must leave the
// base metric alone.
#pragma once

#include <optional>

#include "metric/model.h"
#include "training/examples.h"
#include "training/matrix.h"
#include "training/supervision.h"

namespace nearbound::learner {

// A half-space that holds the judged rows.
struct Region {
  // x · direction + bias is at least 1 inside and at most 0 outside, for a
  // vector x as model 0 embeds it.
  RowVector direction;
  float bias = 0;
  // The share of the items that lie beyond nearly every judged row.
  double unjudged_share = 0;
  // Whether that share is too large for queries drawn from the whole
  // collection to have missed it by chance.
  bool partial = false;
  // Whether they also lie well apart, as another domain does. Topics that merge
  // into the judged ones gain nothing from a border between them.
  bool separate = false;
};

// By a linear discriminant between the judged rows and the items. Nothing if
// there are too few queries, or no item lies outside.
std::optional<Region> FindJudgedRegion(const Examples& examples,
                                       const Model& raw,
                                       const Supervision& supervision);

// A model as wide as its input, which ranks as `learned` does inside the region
// and as `raw` does outside it. The learned space is rotated to lie as near the
// raw one as it can, so that the two blend smoothly at the border.
ModelParameters Localize(const Examples& examples, const Model& raw,
                         const Model& learned, const Region& region);

}  // namespace nearbound::learner
