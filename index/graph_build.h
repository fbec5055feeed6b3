// Makes each graph from the one before, which searches go on using meanwhile.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "index/graph.h"
#include "index/saved_graph.h"
#include "index/table.h"

namespace nearbound {

// A graph whose links may be reused, with the rows it was made for.
struct Predecessor {
  const Graph* graph = nullptr;
  const Table* table = nullptr;
  bool same_model = true;
};

// Covers all of `table`, which must have live rows: fits the codes, lays the
// nodes out for locality, links them and measures the result.
absl::StatusOr<Graph> BuildGraph(const Table& table, const Distance& distance,
                                 const Predecessor& predecessor,
                                 const Workers& workers);

// Links the rows of `table` that `graph` lacks, keeping its codes and tuning.
absl::StatusOr<Graph> ExtendGraph(const Graph& graph, const Table& table,
                                  const Workers& workers);

// Covers all of `table` with a saved graph's codes, links and tuning. Gives
// nothing if most of either is unknown to the other.
absl::StatusOr<std::optional<Graph>> RestoreGraph(const SavedGraph& saved,
                                                  const Table& table,
                                                  const Distance& distance,
                                                  const Workers& workers);

}  // namespace nearbound
