#pragma once

#include <vector>

#include "metric/model.h"
#include "training/examples.h"
#include "training/supervision.h"

namespace nearbound::learner {

// For each row, whether it is a stored query that is never a result, as one
// shop's products are when matched to another's. None is, unless far fewer of
// the stored anchors are results than chance would have. Unjudged items count
// if the two kinds can be told apart and they are more like the queries.
std::vector<bool> FindQueriesOnly(const Examples& examples, const Model& raw,
                                  const Supervision& known);

}  // namespace nearbound::learner
