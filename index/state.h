#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.h"
#include "index/filter/table.h"
#include "index/segment.h"
#include "index/segment_builder.h"
#include "metric/model.h"

namespace nearbound {

// A segment, and what has happened to its rows since it was made.
struct Part {
  explicit Part(std::shared_ptr<const Segment> rows)
      : segment(std::move(rows)), live(segment->size()) {}

  bool linked() const { return segment->graph.linked(); }
  size_t dead_count() const { return segment->size() - live; }
  RowSet LiveRows() const;

  // The live row with this id, or kAbsent.
  Row Find(std::string_view id) const;

  Table table() const { return {segment->ids, segment->columns, patches}; }

  // Whether the segment holds anything that was deleted or overruled.
  bool stale() const { return dead != nullptr || !patches.empty(); }

  void Kill(const RowSet& rows, Clock::Time now);
  void Update(std::shared_ptr<const Patch> patch, MemoryBudget& memory,
              Clock::Time now);

  std::shared_ptr<const Segment> segment;
  size_t live;
  std::shared_ptr<const RowSet> dead;  // Null if there are none.
  Patches patches;
  Clock::Time stale_since = Clock::Time::max();
  bool merging = false;  // If so, writes must leave it in place.
};

// What a snapshot is made of. Cheap to copy, since every large piece is shared.
struct State {
  // The codec that the tail borrows: the largest segment's, unless that is
  // wide.
  std::shared_ptr<const Codec> TailCodec() const;

  // Moves the rows that a merge took to its result, along with the deaths and
  // updates that they have had since.
  void Install(std::span<const MergeInput> inputs, const Merged& merged,
               MemoryBudget& memory, Clock::Time now);

  // Drops the parts that have no live rows, and restores the order.
  void Tidy();

  std::shared_ptr<const Model> model;
  // The sealed ones, linked before unlinked and largest first, and then the
  // tail, oldest first. An id is live in at most one.
  std::vector<Part> parts;
  Clock::Time last_write;

  // What checking real queries has found.
  double effort_factor = 1;
  std::optional<double> audited_recall;

  std::string language;  // Of the postings.
};

}  // namespace nearbound
