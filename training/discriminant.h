// Linear discriminants between kinds of rows, in the space of model 0.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "metric/model.h"
#include "training/examples.h"
#include "training/matrix.h"

namespace nearbound::learner {

// The same few thousand items each time, spread evenly over the collection.
std::vector<uint32_t> SampleItems(const Examples& examples);

class Discriminant {
 public:
  // Both must outlive this, and `examples` must hold an item.
  Discriminant(const Examples& examples, const Model& raw);

  // The rows as (x − center) · scale, which makes the items' mean 0 and their
  // typical length 1.
  Matrix Standardize(std::span<const uint32_t> rows) const;
  const RowVector& center() const { return center_; }
  float scale() const { return scale_; }

  // For each column, a difference between two means of standardized rows: the
  // direction that best tells those two kinds apart.
  Matrix Directions(const Matrix& differences) const;

 private:
  const Examples& examples_;
  const Model& raw_;
  RowVector center_;
  float scale_ = 1;
  Matrix covariance_;
};

}  // namespace nearbound::learner
