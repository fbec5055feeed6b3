#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "index/graph/graph.h"

namespace nearbound {

// An earlier graph over many of the same items, whose links may be reused.
struct Predecessor {
  const Links* links = nullptr;
  // The node that an item had there, or kAbsent. Called from any thread.
  std::function<Node(std::string_view id, std::span<const float> vector)> find;
  bool same_model = true;
};

// Makes a node of each distinct code of `rows`, which must not be empty, lays
// the nodes out for locality and links them. The tuning is left empty.
// `old_nodes` has each row's node in `predecessor`, if that has links.
absl::StatusOr<Graph> BuildGraph(Space rows, const Predecessor& predecessor,
                                 std::span<const Node> old_nodes,
                                 const Workers& workers);

// What a node takes beside its code: in a finished graph, and at the peak of
// BuildGraph, when Faiss has a copy of the links.
inline constexpr size_t kNodeBytes = Links::kBaseDegree * sizeof(Node) + 22;
inline constexpr size_t kNodeBuildBytes = 2 * kNodeBytes + 36;

}  // namespace nearbound
