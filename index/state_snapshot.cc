#include "index/state_snapshot.h"

#include <algorithm>

#include "base/hash.h"
#include "base/status.h"
#include "index/graph/saved_graph.h"
#include "index/merge_policy.h"
#include "index/mixing.h"

namespace nearbound {
namespace {

constexpr size_t kRecentFilters = 8;

IndexStats Describe(const State& state) {
  IndexStats stats{.effort_factor = state.effort_factor};
  const SearchOptions defaults;
  size_t unlinked = 0;
  double misses = 0;
  for (const Part& part : state.parts) {
    const Segment& segment = *part.segment;
    stats.items += part.live;
    stats.dead_rows += part.dead_count();
    stats.segments += segment.sealed();
    if (segment.name() != nullptr) stats.layout += segment.name()->hash();
    stats.graphs += part.linked();
    stats.memory_bytes += segment.memory_bytes() + PatchBytes(part.patches);
    stats.disk_bytes += segment.file_bytes();
    const size_t columns = segment.column_bytes();
    stats.column_bytes += columns;
    // What patches have beyond the columns that they overrule will stay.
    stats.settled_bytes +=
        std::max(BytesOncePatched(columns, segment.size(), part.patches),
                 columns) -
        columns;
    const size_t settled =
        part.linked()
            ? segment.memory_bytes()
            : segment.fixed_bytes() + columns +
                  segment.size() * LinkedRowBytes(segment.vectors.dimension());
    stats.settled_bytes +=
        static_cast<double>(settled) * part.live / segment.size();
    if (!part.linked()) unlinked += part.live;

    const auto plan = [&](size_t depth) {
      return PlanWalk(segment.graph, depth, defaults.recall,
                      state.effort_factor, segment.graph.space.size());
    };
    if (!plan(Tuning::kDepths.back())) stats.scanned_rows += segment.size();
    if (const auto walk = plan(defaults.k)) {
      stats.measured_recall = 1;
      misses += (1.0 - walk->recall) * part.live;
    }
  }
  if (unlinked >= kMinGraphRows) stats.unindexed_items = unlinked;
  if (stats.measured_recall) {
    stats.measured_recall = state.audited_recall.value_or(
        1 - misses / std::max<size_t>(stats.items, 1));
  }
  return stats;
}

}  // namespace

StateSnapshot::StateSnapshot(State state, MemoryBudget& memory,
                             std::shared_ptr<QuerySampler> sampler)
    : state_(std::move(state)),
      stats_(Describe(state_)),
      memory_(memory),
      sampler_(std::move(sampler)) {}

std::shared_ptr<const Selection> StateSnapshot::Select(
    const Filter& filter) const {
  {
    const MutexLock lock(mutex_);
    for (auto entry = recent_.begin(); entry != recent_.end(); ++entry) {
      if (entry->first != filter.key()) continue;
      recent_.splice(recent_.begin(), recent_, entry);
      return entry->second;
    }
  }
  auto selection = std::make_shared<const Selection>(state_, filter, memory_);
  const MutexLock lock(mutex_);
  recent_.emplace_front(filter.key(), selection);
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
  bool all_have_vectors = true;
  for (const Query& query : queries) {
    all_have_vectors &= !query.embedded.empty();
    if (query.embedded.empty() && !query.text.empty()) continue;
    if (query.embedded.size() == model().output_dimension()) continue;
    return InvalidArgument(
        "an embedded query has %d values, but the model gives %d",
        query.embedded.size(), model().output_dimension());
  }
  std::shared_ptr<const Selection> selection;
  if (!options.filter.matches_all()) selection = Select(options.filter);
  const Scope scope(state_, options, selection.get(), memory_);
  std::vector<std::vector<Neighbor>> results(queries.size());
  Mutex failure_mutex;
  absl::Status stopped;
  RETURN_IF_ERROR(
      workers.ParallelFor(queries.size(), 1, [&](size_t i, size_t, int) {
        auto result = SearchOne(scope, queries[i], workers);
        if (result.ok()) {
          results[i] = *std::move(result);
        } else {
          const MutexLock lock(failure_mutex);
          stopped.Update(result.status());
        }
      }));
  RETURN_IF_ERROR(stopped);
  if (sampler_ && stats_.graphs > 0 && all_have_vectors)
    sampler_->Offer(queries, options);
  return results;
}

std::span<const float> StateSnapshot::Find(std::string_view id) const {
  for (const Part& part : state_.parts) {
    if (const Row row = part.Find(id); row != kAbsent)
      return part.segment->vectors[row];
  }
  return {};
}

absl::StatusOr<size_t> StateSnapshot::Count(const Filter& filter) const {
  return filter.matches_all() ? stats_.items : Select(filter)->count();
}

absl::StatusOr<std::vector<std::string>> StateSnapshot::List(
    const Filter& filter, std::string_view after, size_t limit) const {
  const std::shared_ptr<const Selection> selection = Select(filter);
  std::vector<std::string_view> found;
  for (size_t i = 0; i < state_.parts.size(); ++i) {
    const Ids& ids = state_.parts[i].segment->ids;
    const Matches& matches = selection->In(i);
    const size_t before = found.size();
    const size_t wanted = before + std::min(limit, matches.count());
    for (auto row = std::ranges::upper_bound(ids.sorted(), after, {},
                                             [&](Row row) { return ids[row]; });
         row != ids.sorted().end() && found.size() < wanted; ++row) {
      if (matches.rows().contains(*row)) found.push_back(ids[*row]);
    }
    std::inplace_merge(found.begin(), found.begin() + before, found.end());
    found.resize(std::min(found.size(), limit));
  }
  return std::vector<std::string>(found.begin(), found.end());
}

absl::StatusOr<std::vector<std::string>> StateSnapshot::Sample(
    const Filter& filter, size_t limit) const {
  const std::shared_ptr<const Selection> selection = Select(filter);
  std::vector<std::pair<uint64_t, std::string_view>> lowest;  // A heap.
  for (size_t i = 0; i < state_.parts.size(); ++i) {
    for (const Row row : selection->In(i).rows()) {
      const std::string_view id = state_.parts[i].segment->ids[row];
      const uint64_t hash = StableHash(id);
      if (lowest.size() == limit) {
        if (limit == 0 || hash >= lowest.front().first) continue;
        std::ranges::pop_heap(lowest);
        lowest.pop_back();
      }
      lowest.emplace_back(hash, id);
      std::ranges::push_heap(lowest);
    }
  }
  std::ranges::sort_heap(lowest);
  std::vector<std::string> ids;
  ids.reserve(lowest.size());
  for (const auto& [hash, id] : lowest) ids.emplace_back(id);
  return ids;
}

KeywordQuery StateSnapshot::WeighKeywords(std::string_view text) const {
  return nearbound::WeighKeywords(state_, text);
}

std::string StateSnapshot::SaveGraph(size_t graph) const {
  return WriteGraph(state_.parts[graph].segment->graph, model());
}

size_t StateSnapshot::SavedGraphBytes(size_t graph) const {
  return nearbound::SavedGraphBytes(state_.parts[graph].segment->graph);
}

}  // namespace nearbound
