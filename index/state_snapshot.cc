#include "index/state_snapshot.h"

#include <algorithm>

#include "base/status.h"
#include "index/saved_graph.h"

namespace nearbound {
namespace {

constexpr size_t kRecentFilters = 8;

}  // namespace

IndexStats StateSnapshot::stats() const {
  const Table& table = state_.table;
  IndexStats stats{.items = table.live_count(),
                   .dead_rows = table.dead_count(),
                   .memory_bytes = table.memory_bytes()};
  if (state_.NeedsLinking()) {
    stats.unindexed_items = std::min(state_.tail_size(), table.live_count());
  }
  if (const Graph* graph = state_.graph.get()) {
    stats.memory_bytes += graph->memory_bytes() +
                          state_.tail_size() * graph->space.codec().code_size();
    const SearchOptions defaults;
    if (const auto plan = PlanWalk(*graph, defaults.k, defaults.recall,
                                   graph->space.size())) {
      stats.measured_recall = plan->recall;
    }
  }
  return stats;
}

std::shared_ptr<const Selection> StateSnapshot::Select(
    const Filter& filter) const {
  std::unique_lock lock(recent_mutex_);
  for (auto entry = recent_.begin(); entry != recent_.end(); ++entry) {
    if (entry->first != filter.text()) continue;
    recent_.splice(recent_.begin(), recent_, entry);
    return entry->second;
  }
  lock.unlock();
  auto selection = std::make_shared<const Selection>(state_, filter);
  lock.lock();
  recent_.emplace_front(filter.text(), selection);
  if (recent_.size() > kRecentFilters) recent_.pop_back();
  return selection;
}

absl::StatusOr<std::vector<std::vector<Neighbor>>> StateSnapshot::Search(
    std::span<const Query> queries, const SearchOptions& options,
    const Workers& workers) const {
  if (!(options.recall > 0 && options.recall <= 1) && !options.exact) {
    return InvalidArgument("recall is %g; it must be above 0 and at most 1",
                           options.recall);
  }
  for (const Query& query : queries) {
    if (query.embedded.size() == state_.table.dimension()) continue;
    return InvalidArgument(
        "an embedded query has %d values, but the model gives %d",
        query.embedded.size(), state_.table.dimension());
  }
  std::shared_ptr<const Selection> selection;
  if (!options.filter.matches_all()) selection = Select(options.filter);
  std::vector<std::vector<Neighbor>> results(queries.size());
  std::mutex failure_mutex;
  absl::Status stopped;
  RETURN_IF_ERROR(
      workers.ParallelFor(queries.size(), 1, [&](size_t i, size_t, int) {
        auto result =
            SearchOne(state_, queries[i], options, selection.get(), workers);
        if (result.ok()) {
          results[i] = *std::move(result);
        } else {
          const std::lock_guard lock(failure_mutex);
          stopped.Update(result.status());
        }
      }));
  RETURN_IF_ERROR(stopped);
  return results;
}

std::span<const float> StateSnapshot::Find(std::string_view id) const {
  const Row row = state_.table.Find(id);
  return row == kAbsent ? std::span<const float>() : state_.table.values(row);
}

absl::StatusOr<size_t> StateSnapshot::Count(const Filter& filter) const {
  return filter.matches_all() ? state_.table.live_count()
                              : Select(filter)->count();
}

absl::StatusOr<std::vector<std::string_view>> StateSnapshot::List(
    const Filter& filter, std::string_view after, size_t limit) const {
  return state_.table.List(Select(filter)->rows(), after, limit);
}

std::string StateSnapshot::SaveGraph() const {
  return state_.graph ? WriteGraph(*state_.graph, *state_.model) : "";
}

}  // namespace nearbound
