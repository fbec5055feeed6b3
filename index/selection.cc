#include "index/selection.h"

namespace nearbound {
namespace {

RowSet AmongLive(RowSet rows, const Part& part) {
  if (part.dead) rows -= *part.dead;
  return rows;
}

}  // namespace

Matches::Matches(RowSet rows, MemoryBudget& memory)
    : rows_(std::move(rows)),
      count_(rows_.cardinality()),
      memory_(memory.Hold(rows_.getSizeInBytes())) {}

std::span<const uint32_t> Matches::ToScan(const Graph& graph) const {
  std::call_once(listed_, [&] {
    memory_.Resize(memory_.bytes() + count_ * sizeof(uint32_t));
    to_scan_ = RowsOf(rows_);
    if (!graph.linked()) return;
    for (uint32_t& pick : to_scan_) pick = graph.node_of[pick];
    SortDistinct(to_scan_, 0, graph.space.size());
  });
  return to_scan_;
}

Selection::Selection(const State& state, const Filter& filter,
                     MemoryBudget& memory) {
  for (const Part& part : state.parts) {
    RowSet rows = filter.matches_all()
                      ? part.LiveRows()
                      : AmongLive(part.table().Select(*filter.root()), part);
    count_ += parts_.emplace_back(std::move(rows), memory).count();
  }
}

Selection::Selection(const State& state, const Selection* within,
                     std::string_view field, const std::string& key,
                     MemoryBudget& memory) {
  const KeyRange range = KeyRange::Only(key);
  for (const Part& part : state.parts) {
    RowSet rows = AmongLive(part.table().Having(field, {&range, 1}), part);
    if (within != nullptr) rows &= within->In(parts_.size()).rows();
    count_ += parts_.emplace_back(std::move(rows), memory).count();
  }
}

Scope::Scope(const State& state, const SearchOptions& options,
             const Selection* selection, MemoryBudget& memory)
    : state(state),
      options(options),
      selection(selection),
      memory(memory),
      excluded(options.excluded.begin(), options.excluded.end()) {
  if (options.group_by.empty()) return;
  groups.reserve(state.parts.size());
  for (const Part& part : state.parts) {
    GroupKeys keys(part.table(), options.group_by, memory);
    const size_t count = keys.CountGroups(
        selection ? selection->In(groups.size()).rows() : part.LiveRows(),
        options.k);
    groups.push_back({std::move(keys), count});
  }
}

}  // namespace nearbound
