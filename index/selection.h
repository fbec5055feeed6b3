// Which rows a search may return.
#pragma once

#include <deque>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "index/filter/group_keys.h"
#include "index/shard.h"
#include "index/state.h"

namespace nearbound {

// Some of the live rows of one part. Thread-safe.
class Matches {
 public:
  Matches(RowSet rows, MemoryBudget& memory);

  const RowSet& rows() const { return rows_; }
  size_t count() const { return count_; }

  // In ascending order, the nodes that have one of the rows, or without links
  // the rows themselves. Made on first use, since walks do without.
  std::span<const uint32_t> ToScan(const Graph& graph) const;

 private:
  const RowSet rows_;
  const size_t count_;
  mutable std::once_flag listed_;
  mutable std::vector<uint32_t> to_scan_;
  mutable MemoryBudget::Reservation memory_;
};

// The same for each part of a state.
class Selection {
 public:
  Selection(const State& state, const Filter& filter, MemoryBudget& memory);

  // Those of `within`, or of all if that is null, with this key in `field`.
  Selection(const State& state, const Selection* within, std::string_view field,
            const std::string& key, MemoryBudget& memory);

  const Matches& In(size_t part) const { return parts_[part]; }
  size_t count() const { return count_; }

 private:
  std::deque<Matches> parts_;
  size_t count_ = 0;
};

using IdSet = absl::flat_hash_set<std::string_view>;

// What the queries of one call share. Its arguments must outlive it.
struct Scope {
  // `selection` stands for options.filter, and is null if that matches all.
  Scope(const State& state, const SearchOptions& options,
        const Selection* selection, MemoryBudget& memory);

  struct Groups {
    GroupKeys keys;
    size_t count;  // Up to k. A search for more would have to rank every row.
  };

  const State& state;
  const SearchOptions& options;
  const Selection* selection;
  MemoryBudget& memory;
  IdSet excluded;
  std::vector<Groups> groups;  // For each part, with group_by.
};

}  // namespace nearbound
