#pragma once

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

}  // namespace nearbound
