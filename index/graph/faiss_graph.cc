#include "index/graph/faiss_graph.h"

#include <omp.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/status.h"
#include "faiss/impl/AuxIndexStructures.h"

#if __has_include("faiss/impl/VisitedTable.h")
#include "faiss/impl/VisitedTable.h"
#endif
#if __has_include("faiss/impl/hnsw/LockVector.h")
#include "faiss/impl/hnsw/LockVector.h"
#define NEARBOUND_FAISS_HAS_LOCK_VECTOR
#endif

namespace nearbound {
namespace {

// Faiss's efConstruction. Low, because Polish widens the choice afterwards at a
// fraction of the cost.
constexpr int kInsertionBeam = 40;

// The base level is filled in this many passes over the whole space. In one,
// each region would be linked before the next had any nodes.
constexpr size_t kSweeps = 4;

#ifdef NEARBOUND_FAISS_HAS_LOCK_VECTOR
using Locks = faiss::LockVector;
#else
struct Locks : std::vector<omp_lock_t> {
  explicit Locks(size_t count) : vector(count) {
    for (omp_lock_t& lock : *this) omp_init_lock(&lock);
  }
  ~Locks() {
    for (omp_lock_t& lock : *this) omp_destroy_lock(&lock);
  }
};
#endif

// The class is abstract from Faiss 1.14.3 on.
template <typename Visited = faiss::VisitedTable>
std::unique_ptr<Visited> MakeVisitedTable(size_t size) {
  if constexpr (std::is_abstract_v<Visited>) {
    return Visited::create(size, false);
  } else {
    return std::make_unique<Visited>(size);
  }
}

// Calls `visit` with each list of `links` and its place in `hnsw`.
template <typename AnyLinks, typename Visit>
void ForEachList(AnyLinks& links, faiss::HNSW& hnsw, Visit visit) {
  for (Node node = 0; node < links.size(); ++node) {
    auto* theirs = &hnsw.neighbors[hnsw.offsets[node]];
    for (int level = 0; level <= links.level(node); ++level) {
      const auto ours = links.Slots(node, level);
      visit(ours, theirs);
      theirs += ours.size();
    }
  }
}

// Batches to insert one after another: each upper level from the top, then the
// sweeps of the base level.
std::vector<std::vector<Node>> InsertionBatches(std::span<const Node> nodes,
                                                const Links& links) {
  std::vector<std::vector<Node>> batches((Links::kMaxLevel + 1) * kSweeps);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const size_t depth = Links::kMaxLevel - links.level(nodes[i]);
    batches[depth * kSweeps + i % kSweeps].push_back(nodes[i]);
  }
  std::erase_if(batches, [](const auto& batch) { return batch.empty(); });
  return batches;
}

}  // namespace

faiss::HNSW ToFaiss(const Links& links) {
  faiss::HNSW hnsw(Links::kUpperDegree);
  hnsw.set_nb_neighbors(0, Links::kBaseDegree);
  for (Node node = 0; node < links.size(); ++node) {
    hnsw.levels.push_back(links.level(node) + 1);
    hnsw.offsets.push_back(hnsw.offsets.back() +
                           hnsw.cum_nb_neighbors(hnsw.levels.back()));
  }
  hnsw.neighbors.resize(hnsw.offsets.back());
  ForEachList(links, hnsw, [](std::span<const Node> ours, int* theirs) {
    std::ranges::copy(ours, theirs);
  });
  if (links.entry() != kAbsent) {
    hnsw.entry_point = static_cast<int>(links.entry());
    hnsw.max_level = links.level(links.entry());
  }
  return hnsw;
}

// IndexHNSW::add would shuffle the nodes, start threads of its own and ignore
// the stop check, so this drives the insertion that it wraps.
absl::Status InsertNodes(const Space& space, std::span<const Node> nodes,
                         Links& links, const Workers& workers) {
  if (nodes.empty()) return absl::OkStatus();
  faiss::HNSW hnsw = ToFaiss(links);
  hnsw.efConstruction = kInsertionBeam;
  Locks locks(links.size());
  std::vector<std::unique_ptr<faiss::VisitedTable>> visited(workers.count());
  const auto insert = [&](std::span<const Node> some, int worker) {
    if (!visited[worker]) visited[worker] = MakeVisitedTable(links.size());
    CodeComputer computer(space);
    for (const Node node : some) {
      computer.set_query_node(node);
      hnsw.add_with_locks(computer, links.level(node), node, locks,
                          *visited[worker]);
    }
  };
  for (const std::vector<Node>& batch : InsertionBatches(nodes, links)) {
    // Faiss moves its entry point without a lock, which only a batch's first
    // node can make it do.
    insert({batch.data(), 1}, 0);
    const std::span rest = std::span(batch).subspan(1);
    RETURN_IF_ERROR(workers.ParallelFor(
        rest.size(), 256, [&](size_t begin, size_t end, int worker) {
          insert(rest.subspan(begin, end - begin), worker);
        }));
  }
  ForEachList(links, hnsw, [](std::span<Node> ours, const int* theirs) {
    std::copy_n(theirs, ours.size(), ours.begin());
  });
  links.set_entry(hnsw.entry_point);
  return absl::OkStatus();
}

}  // namespace nearbound
