#include "index/graph/graph_build.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/hash.h"
#include "base/status.h"
#include "index/graph/faiss_graph.h"
#include "index/graph/locality.h"
#include "index/graph/rewire.h"

namespace nearbound {
namespace {

constexpr size_t kPolishWidth = 64;

// After a change of model, a cheap first pass mends the graph enough for the
// second to find the true neighbours.
constexpr size_t kMendingWidth = 16;

// Keeps one node for each distinct code.
Graph ShareEqualCodes(Space rows) {
  const size_t count = rows.size();
  Graph graph{std::move(rows), Links(), Array<Row>(count, kAbsent),
              Array<Row>(count), Array<Node>(count)};
  Space& space = graph.space;
  absl::flat_hash_map<uint64_t, Node> by_hash(count);
  Node nodes = 0;
  for (Row row = 0; row < count; ++row) {
    const std::span<const uint8_t> code = space.bytes(row);
    const auto [entry, added] = by_hash.try_emplace(StableHash(AsBytes(code)));
    Node& node = entry->second;
    if (added || !std::ranges::equal(code, space.bytes(node))) {
      node = nodes++;
      if (node != row) std::ranges::copy(code, space.code(node));
    }
    graph.node_of[row] = node;
    graph.next_row[row] = std::exchange(graph.first_row[node], row);
  }
  space.Truncate(nodes);
  graph.first_row.Truncate(nodes);
  return graph;
}

// Renumbers the nodes of an unlinked graph, in place: order[i] becomes node i.
void Reorder(std::vector<Node> order, Graph& graph) {
  Space& space = graph.space;
  for (Node start = 0; start < order.size(); ++start) {
    Node node = start;
    for (; order[node] != start; node = std::exchange(order[node], node)) {
      std::swap_ranges(space.code(node), space.code(node + 1),
                       space.code(order[node]));
      std::swap(graph.first_row[node], graph.first_row[order[node]]);
    }
    order[node] = node;
  }
  for (Node node = 0; node < order.size(); ++node) {
    for (Row row = graph.first_row[node]; row != kAbsent;
         row = graph.next_row[row]) {
      graph.node_of[row] = node;
    }
  }
}

// For each node of `old`, the node that now has one of its items, or kAbsent.
std::vector<Node> FindSuccessors(const Links& old,
                                 std::span<const Node> old_nodes,
                                 const Graph& graph) {
  std::vector<Node> successors(old.size(), kAbsent);
  std::vector<bool> taken(graph.space.size());
  for (Row row = 0; row < old_nodes.size(); ++row) {
    const Node node = graph.node_of[row];
    if (old_nodes[row] == kAbsent || successors[old_nodes[row]] != kAbsent ||
        taken[node]) {
      continue;
    }
    successors[old_nodes[row]] = node;
    taken[node] = true;
  }
  return successors;
}

absl::Status PolishEveryLevel(std::span<const Node> nodes, size_t width,
                              Graph& graph, const Workers& workers) {
  for (int level = Links::kMaxLevel; level >= 0; --level) {
    std::vector<Node> present;
    for (const Node node : nodes) {
      if (graph.links.level(node) >= level) present.push_back(node);
    }
    RETURN_IF_ERROR(
        Polish(graph.space, present, level, width, graph.links, workers));
  }
  return absl::OkStatus();
}

// Links all of `graph`, starting from the links of an older one.
absl::Status LinkFrom(const Links& old, std::span<const Node> successors,
                      bool same_model, Graph& graph, const Workers& workers) {
  ASSIGN_OR_RETURN(graph.links,
                   CarryLinks(old, successors, graph.space, workers));
  std::vector<bool> is_carried(graph.space.size());
  for (const Node node : successors) {
    if (node != kAbsent) is_carried[node] = true;
  }
  std::vector<Node> carried;
  std::vector<Node> fresh;
  for (Node node = 0; node < graph.space.size(); ++node) {
    (is_carried[node] ? carried : fresh).push_back(node);
  }
  if (!same_model) {
    RETURN_IF_ERROR(PolishEveryLevel(carried, kMendingWidth, graph, workers));
  }
  const bool many_lost = carried.size() < old.size() - old.size() / 20;
  RETURN_IF_ERROR(InsertNodes(graph.space, fresh, graph.links, workers));
  if (!same_model || many_lost) fresh = Sequence(0, graph.space.size());
  RETURN_IF_ERROR(PolishEveryLevel(fresh, kPolishWidth, graph, workers));
  return ConnectAll(graph.space, graph.links, workers);
}

size_t CountKept(std::span<const Node> successors) {
  return successors.size() - std::ranges::count(successors, kAbsent);
}

}  // namespace

absl::StatusOr<Graph> BuildGraph(Space rows, const Predecessor& predecessor,
                                 std::span<const Node> old_nodes,
                                 const Workers& workers) {
  Graph graph = ShareEqualCodes(std::move(rows));
  std::vector<Node> order = Sequence(0, graph.space.size());
  RETURN_IF_ERROR(SortByLocality(graph.space, order, workers));
  Reorder(std::move(order), graph);

  std::vector<Node> successors;
  if (predecessor.links != nullptr) {
    successors = FindSuccessors(*predecessor.links, old_nodes, graph);
  }
  // Links to nodes of which most are gone lead nowhere.
  if (2 * CountKept(successors) > successors.size()) {
    RETURN_IF_ERROR(LinkFrom(*predecessor.links, successors,
                             predecessor.same_model, graph, workers));
  } else {
    RETURN_IF_ERROR(LinkFrom(Links(), {}, true, graph, workers));
  }
  return graph;
}

}  // namespace nearbound
