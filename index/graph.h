#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "index/links.h"
#include "index/numbering.h"
#include "index/space.h"
#include "index/tuning.h"

namespace nearbound {

// The graph over the first row_count() rows of a table. Immutable once built.
//
// Rows with the same code share a node, since copies would fill each other's
// lists and trap the walk. A node outlives its rows until the next rebuild.
struct Graph {
  size_t row_count() const { return node_of.size(); }
  size_t memory_bytes() const {
    return space.memory_bytes() + links.memory_bytes() +
           (first_row.size() + 2 * row_count()) * sizeof(Row);
  }

  Space space;
  Links links;
  std::vector<Row> first_row;  // By node.
  std::vector<Row> next_row;   // By row: the node's next row, or kAbsent.
  std::vector<Node> node_of;   // By row; kAbsent if it was dead already.

  Tuning tuning;
  // The live rows when the codec and the tuning were fitted, and a count of the
  // changes since then, weighted by how much each may outdate them.
  uint64_t fitted_rows = 0;
  uint64_t drift = 0;
};

}  // namespace nearbound
