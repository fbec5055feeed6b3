// A graph's links as bytes, which spare another server, or a later one, from
// building them. Nodes are named by the hashes of their codes, not by ids, so a
// saved graph fits any state of the collection and gives no item away.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "index/graph/graph.h"
#include "index/graph/graph_build.h"
#include "metric/model.h"

namespace nearbound {

struct SavedGraph {
  // Valid while this is.
  Predecessor AsPredecessor() const;

  std::unique_ptr<const Codec> codec;
  absl::flat_hash_map<uint64_t, Node> nodes_by_hash;
  Links links;
};

size_t SavedGraphBytes(const Graph& graph);

std::string WriteGraph(const Graph& graph, const Model& model);

// Checks every field, so the result is safe to use whatever `bytes` held.
// InvalidArgument says what is wrong with them.
absl::StatusOr<SavedGraph> ReadGraph(std::string_view bytes,
                                     const Model& model);

}  // namespace nearbound
