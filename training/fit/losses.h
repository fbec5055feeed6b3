#pragma once

#include "training/matrix.h"
#include "training/options.h"

namespace nearbound::learner {

struct LossSettings {
  Loss loss = Loss::kNPair;
  // The typical distance between items. Distances are measured in it, so one
  // sharpness and one λ suit every restriction and scale.
  float unit = 1;
  float sharpness = 1;
  float label_doubt = 0;
  float similar_margin = 0;
  float dissimilar_margin = 1;
};

// The mean loss over a batch's anchors, with its derivatives by `distances`
// left in `slopes`. Both matrices are anchors × candidates. A relation is 1 for
// a similar pair, 0 for one to ignore, and minus its weight for a dissimilar
// one. Candidate i is the one drawn as similar to anchor i.
double ComputeLoss(const LossSettings& settings, const Matrix& distances,
                   const Matrix& relations, Matrix& slopes);

}  // namespace nearbound::learner
