#pragma once

#include <algorithm>
#include <vector>

#include "index/rows/numbering.h"
#include "roaring/roaring.hh"

// CRoaring's class moved from the global namespace to `roaring` in 0.3.
namespace roaring {}
namespace nearbound::roaring_names {
using namespace ::roaring;  // NOLINT(google-build-using-namespace)
using Bitmap = Roaring;
}  // namespace nearbound::roaring_names

namespace nearbound {

using RowSet = roaring_names::Bitmap;

// The set's rows in ascending order.
inline std::vector<Row> RowsOf(const RowSet& set) {
  std::vector<Row> rows(set.cardinality());
  if (!rows.empty()) set.toUint32Array(rows.data());
  return rows;
}

// The set of some of `row_count` rows. A bitmap takes them far faster in order.
inline RowSet SetOf(std::vector<Row> rows, size_t row_count) {
  if (rows.size() < 256) {
    std::ranges::sort(rows);
  } else {
    SortDistinct(rows, 0, row_count);
  }
  return {rows.size(), rows.data()};
}

}  // namespace nearbound
