#pragma once

#include <algorithm>
#include <span>

#include "index/rows/array.h"
#include "index/rows/numbering.h"

namespace nearbound {

// The embedded vector of each row.
class Vectors {
 public:
  Vectors(size_t dimension, Array<float> values)
      : dimension_(dimension), values_(std::move(values)) {}

  size_t dimension() const { return dimension_; }
  size_t size() const { return values_.size() / dimension_; }
  size_t size_bytes() const { return values_.size_bytes(); }

  std::span<const float> operator[](Row row) const {
    return {&values_[row * dimension_], dimension_};
  }

  void Prefetch(Row row) const {
    nearbound::Prefetch(&values_[row * dimension_],
                        std::min<size_t>(dimension_ * sizeof(float), 512));
  }

 private:
  size_t dimension_;
  Array<float> values_;
};

}  // namespace nearbound
