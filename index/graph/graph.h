#pragma once

#include "index/codes/space.h"
#include "index/graph/links.h"
#include "index/graph/tuning.h"
#include "index/rows/array.h"
#include "index/rows/numbering.h"

namespace nearbound {

// The graph over a segment's rows. Immutable once built.
//
// Rows with the same code share a node, since copies would fill each other's
// lists and trap the walk. Rows that are not yet linked have only the space,
// with a code for each row, or not even that.
struct Graph {
  bool linked() const { return links.size() > 0; }

  Space space;
  Links links;
  Array<Row> first_row;  // By node.
  Array<Row> next_row;   // By row: the node's next row, or kAbsent.
  Array<Node> node_of;   // By row.
  Tuning tuning;
};

}  // namespace nearbound
