#include "index/graph_build.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "index/codec_fit.h"
#include "index/faiss_graph.h"
#include "index/locality.h"
#include "index/measure.h"
#include "index/rewire.h"

namespace nearbound {
namespace {

constexpr size_t kPolishWidth = 64;

// After a change of model, a cheap first pass mends the graph enough for the
// second to find the true neighbours.
constexpr size_t kMendingWidth = 16;

// A row outside the codes' range counts as this many ordinary changes.
constexpr size_t kOutlierDrift = 10;

using NodesByHash = absl::flat_hash_map<uint64_t, Node>;

absl::StatusOr<std::vector<uint64_t>> HashCodes(const Space& space,
                                                const Workers& workers) {
  std::vector<uint64_t> hashes(space.size());
  RETURN_IF_ERROR(workers.ParallelFor(
      space.size(), 4096, [&](size_t begin, size_t end, int) {
        for (Node node = begin; node < end; ++node)
          hashes[node] = HashOfCode(space, node);
      }));
  return hashes;
}

// A copy of `old` in which each further live row of `table` has a node: one
// that has its code already, or else a new one. The links are left empty.
absl::StatusOr<Graph> AttachRows(const Graph& old, const Table& table,
                                 const Workers& workers) {
  std::vector<Row> rows = Sequence(old.row_count(), table.size());
  std::erase_if(rows, [&](Row row) { return !table.IsLive(row); });
  const Codec& codec = old.space.codec();
  const size_t old_nodes = old.space.size();
  Graph graph{Space(codec, old_nodes + rows.size()),
              Links(),
              old.first_row,
              old.next_row,
              old.node_of,
              old.tuning,
              old.fitted_rows};
  Space& space = graph.space;
  std::copy_n(old.space.code(0), old.space.memory_bytes(), space.code(0));
  std::atomic<size_t> outliers = 0;
  RETURN_IF_ERROR(workers.ParallelFor(
      rows.size(), 4096, [&](size_t begin, size_t end, int) {
        for (size_t i = begin; i < end; ++i) {
          if (!codec.Encode(table.vector(rows[i]), space.code(old_nodes + i)))
            ++outliers;
        }
      }));
  graph.drift = old.drift + rows.size() + kOutlierDrift * outliers;

  // Only the new codes go into the map, which the old ones then stream past.
  ASSIGN_OR_RETURN(const std::vector<uint64_t> hashes,
                   HashCodes(space, workers));
  NodesByHash nodes(rows.size());
  for (size_t i = old_nodes; i < hashes.size(); ++i)
    nodes.emplace(hashes[i], kAbsent);
  for (Node node = 0; node < old_nodes; ++node) {
    if (const auto match = nodes.find(hashes[node]); match != nodes.end()) {
      match->second = node;
    }
  }
  graph.next_row.resize(table.size(), kAbsent);
  graph.node_of.resize(table.size(), kAbsent);
  graph.first_row.reserve(space.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::span<const uint8_t> code = space.bytes(old_nodes + i);
    Node& node = nodes[hashes[old_nodes + i]];
    if (node == kAbsent || !std::ranges::equal(code, space.bytes(node))) {
      node = graph.first_row.size();
      graph.first_row.push_back(kAbsent);
      if (node != old_nodes + i) std::ranges::copy(code, space.code(node));
    }
    graph.node_of[rows[i]] = node;
    graph.next_row[rows[i]] = std::exchange(graph.first_row[node], rows[i]);
  }
  space.Truncate(graph.first_row.size());
  return graph;
}

// Renumbers the nodes of an unlinked graph: order[i] becomes node i.
void Reorder(std::span<const Node> order, Graph& graph) {
  Space space(graph.space.codec(), order.size());
  std::vector<Row> first_row(order.size());
  for (Node node = 0; node < order.size(); ++node) {
    std::ranges::copy(graph.space.bytes(order[node]), space.code(node));
    first_row[node] = graph.first_row[order[node]];
    for (Row row = first_row[node]; row != kAbsent; row = graph.next_row[row]) {
      graph.node_of[row] = node;
    }
  }
  graph.space = std::move(space);
  graph.first_row = std::move(first_row);
}

// For each node of the predecessor, the node that now has one of its items. A
// node whose code misrepresented its vector has wrong links, and no successor.
std::vector<Node> FindSuccessors(const Predecessor& old, const Table& table,
                                 const Graph& graph) {
  std::vector<Node> successors(old.graph->space.size(), kAbsent);
  std::vector<bool> taken(graph.space.size());
  const Codec& old_codec = old.graph->space.codec();
  std::vector<uint8_t> code(old_codec.code_size());
  for (Row old_row = 0; old_row < old.graph->row_count(); ++old_row) {
    const Node old_node = old.graph->node_of[old_row];
    if (old_node == kAbsent || successors[old_node] != kAbsent) continue;
    const Row row = table.Find(old.table->id(old_row));
    if (row == kAbsent || taken[graph.node_of[row]]) continue;
    const bool unchanged =
        old.same_model
            ? std::ranges::equal(table.values(row), old.table->values(old_row))
            : old.table->IsLive(old_row);
    if (!unchanged ||
        (old.same_model && !old_codec.Encode(table.vector(row), code.data()))) {
      continue;
    }
    successors[old_node] = graph.node_of[row];
    taken[graph.node_of[row]] = true;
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

// Links `fresh`, which have no links yet, and polishes them or every node.
absl::Status LinkNodes(std::vector<Node> fresh, bool polish_all, Graph& graph,
                       const Workers& workers) {
  RETURN_IF_ERROR(InsertNodes(graph.space, fresh, graph.links, workers));
  if (polish_all) fresh = Sequence(0, graph.space.size());
  RETURN_IF_ERROR(PolishEveryLevel(fresh, kPolishWidth, graph, workers));
  return ConnectAll(graph.space, graph.links, workers);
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
  return LinkNodes(std::move(fresh), !same_model || many_lost, graph, workers);
}

size_t CountKept(std::span<const Node> successors) {
  return successors.size() - std::ranges::count(successors, kAbsent);
}

}  // namespace

absl::StatusOr<Graph> BuildGraph(const Table& table, const Distance& distance,
                                 const Predecessor& predecessor,
                                 const Workers& workers) {
  ASSIGN_OR_RETURN(Codec codec, FitCodec(table, distance, workers));
  ASSIGN_OR_RETURN(
      Graph graph,
      AttachRows({Space(std::move(codec), 0), Links()}, table, workers));
  std::vector<Node> order = Sequence(0, graph.space.size());
  RETURN_IF_ERROR(SortByLocality(graph.space, order, workers));
  Reorder(order, graph);

  std::vector<Node> successors;
  if (predecessor.graph != nullptr) {
    successors = FindSuccessors(predecessor, table, graph);
  }
  // Links to nodes of which most are gone lead nowhere.
  if (2 * CountKept(successors) > successors.size()) {
    RETURN_IF_ERROR(LinkFrom(predecessor.graph->links, successors,
                             predecessor.same_model, graph, workers));
  } else {
    RETURN_IF_ERROR(LinkFrom(Links(), {}, true, graph, workers));
  }
  ASSIGN_OR_RETURN(graph.tuning, MeasureWalks(table, distance, graph, workers));
  graph.fitted_rows = table.live_count();
  graph.drift = 0;
  return graph;
}

absl::StatusOr<Graph> ExtendGraph(const Graph& old, const Table& table,
                                  const Workers& workers) {
  ASSIGN_OR_RETURN(Graph graph, AttachRows(old, table, workers));
  graph.links = old.links.Grown(graph.space.size());
  std::vector<Node> fresh = Sequence(old.space.size(), graph.space.size());
  if (fresh.empty()) return graph;
  RETURN_IF_ERROR(SortByLocality(graph.space, fresh, workers));
  RETURN_IF_ERROR(LinkNodes(std::move(fresh), false, graph, workers));
  return graph;
}

absl::StatusOr<std::optional<Graph>> RestoreGraph(const SavedGraph& saved,
                                                  const Table& table,
                                                  const Distance& distance,
                                                  const Workers& workers) {
  ASSIGN_OR_RETURN(Graph graph,
                   AttachRows({Space(Codec(distance, saved.codec), 0), Links()},
                              table, workers));
  ASSIGN_OR_RETURN(const std::vector<uint64_t> hashes,
                   HashCodes(graph.space, workers));
  NodesByHash nodes(hashes.size());
  for (Node node = 0; node < hashes.size(); ++node)
    nodes.emplace(hashes[node], node);

  // The saved nodes keep their order, and the others follow.
  std::vector<Node> order;
  std::vector<Node> successors;
  std::vector<bool> known(hashes.size());
  for (const uint64_t hash : saved.code_hashes) {
    const auto match = nodes.find(hash);
    const bool kept = match != nodes.end() && !known[match->second];
    successors.push_back(kept ? order.size() : kAbsent);
    if (!kept) continue;
    known[match->second] = true;
    order.push_back(match->second);
  }
  const size_t kept = order.size();
  if (2 * kept <= std::max(successors.size(), hashes.size()))
    return std::nullopt;
  for (Node node = 0; node < hashes.size(); ++node) {
    if (!known[node]) order.push_back(node);
  }
  RETURN_IF_ERROR(
      SortByLocality(graph.space, std::span(order).subspan(kept), workers));
  Reorder(order, graph);
  RETURN_IF_ERROR(LinkFrom(saved.links, successors, true, graph, workers));
  graph.tuning = saved.tuning;
  graph.fitted_rows = saved.fitted_rows;
  graph.drift =
      saved.drift + (successors.size() - kept) + (order.size() - kept);
  return graph;
}

}  // namespace nearbound
