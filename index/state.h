#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "index/graph.h"
#include "index/pages.h"
#include "index/table.h"
#include "metric/model.h"

namespace nearbound {

// What a snapshot is made of. Cheap to copy, since every large part is shared.
struct State {
  // The first row that the graph lacks, and how many follow.
  Row tail_begin() const { return graph ? graph->row_count() : 0; }
  size_t tail_size() const { return table.size() - tail_begin(); }

  // Whether the tail is long enough to slow searches.
  bool NeedsLinking() const;

  // Whether dead rows take enough room to be worth copying the others.
  bool NeedsCompaction() const;

  // Whether the graph's codes and tuning may no longer suit the rows.
  bool NeedsRefit() const;

  std::shared_ptr<const Model> model;
  Table table;
  std::shared_ptr<const Graph> graph;  // Null while the collection is small.
  // The graph's codes for the tail, if there is a graph.
  std::shared_ptr<StableArray<uint8_t>> tail_codes;
};

// Below this many live rows a scan is as quick as a walk.
inline constexpr size_t kMinGraphRows = 1000;

}  // namespace nearbound
