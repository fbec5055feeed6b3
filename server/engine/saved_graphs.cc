#include "server/engine/saved_graphs.h"

#include "base/status.h"
#include "server/runtime/log.h"

namespace nearbound {
namespace {

constexpr auto kBackground = MemoryBudget::Purpose::kBackground;

store::GraphKey KeyOf(const Follower& follower, size_t graph) {
  return store::GraphKey{follower.schema().uid, follower.model_hash()}.Nth(
      graph);
}

absl::Status Adopt(Runtime& runtime, Follower& follower, const Workers& workers,
                   size_t& adopted) {
  for (; adopted < store::GraphKey::kMostPerModel; ++adopted) {
    ASSIGN_OR_RETURN(std::string saved,
                     runtime.graphs->Load(KeyOf(follower, adopted)));
    if (saved.empty()) break;
    RETURN_IF_ERROR(follower.index().AdoptGraph(std::move(saved), workers));
  }
  return absl::OkStatus();
}

absl::Status Save(Runtime& runtime, const Follower& follower) {
  size_t count = 0;
  for (; count < store::GraphKey::kMostPerModel; ++count) {
    auto snapshot = follower.index().Pin();
    if (count >= snapshot->stats().graphs) break;
    ASSIGN_OR_RETURN(const MemoryBudget::Reservation memory,
                     runtime.memory.Reserve(snapshot->SavedGraphBytes(count),
                                            kBackground, "saving a graph"));
    const std::string saved = snapshot->SaveGraph(count);
    // Held through a wait on the store, it would keep replaced segments alive.
    snapshot.reset();
    RETURN_IF_ERROR(runtime.graphs->Save(KeyOf(follower, count), saved));
  }
  // An earlier save may have had more, and adopting stops at the first gap.
  runtime.graphs->Remove(KeyOf(follower, count)).IgnoreError();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<bool> AdoptSavedGraphs(Runtime& runtime, Follower& follower,
                                      const Workers& workers) {
  size_t adopted = 0;
  const absl::Status status = Adopt(runtime, follower, workers, adopted);
  RETURN_IF_ERROR(workers.Check());
  const std::string& name = follower.schema().name;
  if (!status.ok()) {
    Log(Level::kWarning, "the saved graph is unusable and will be rebuilt",
        {{"collection", name}, {"error", status}});
  } else if (adopted > 0) {
    follower.changes() = follower.index().Pin()->stats().unindexed_items;
    Log(Level::kInfo, "adopted a saved graph", {{"collection", name}});
  }
  return status.ok() && adopted > 0;
}

void SaveGraphs(Runtime& runtime, Follower& follower) {
  const IndexStats stats = follower.index().Pin()->stats();
  if (follower.changes() <= stats.items / 100) return;
  follower.changes() = stats.unindexed_items;
  if (stats.graphs == 0) return;
  const std::string& name = follower.schema().name;
  if (const absl::Status saved = Save(runtime, follower); saved.ok()) {
    Log(Level::kInfo, "saved the graph", {{"collection", name}});
  } else {
    Log(Level::kWarning, "cannot save the graph",
        {{"collection", name}, {"error", saved}});
  }
}

}  // namespace nearbound
