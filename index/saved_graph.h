// A graph as bytes. Nodes are named by the hashes of their codes, not by ids,
// so a saved graph fits any state of the collection: whoever loads it encodes
// the rows they have and finds which nodes those are.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "index/graph.h"
#include "metric/model.h"

namespace nearbound {

struct SavedGraph {
  CodecParameters codec;
  std::vector<uint64_t> code_hashes;  // By node.
  Links links;
  Tuning tuning;
  uint64_t fitted_rows = 0;
  uint64_t drift = 0;
};

uint64_t HashOfCode(const Space& space, Node node);

// The last eight bytes are the StableHash of the others.
std::string WriteGraph(const Graph& graph, const Model& model);

// Checks every field, so the result is safe to walk whatever `bytes` held.
// DataLoss says what is wrong with them.
absl::StatusOr<SavedGraph> ReadGraph(std::string_view bytes,
                                     const Model& model);

}  // namespace nearbound
