#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "index/shard.h"
#include "index/text/bm25.h"
#include "metric/model.h"

namespace nearbound {

struct IndexStats {
  size_t items = 0;
  size_t unindexed_items = 0;  // Waiting to be linked; 0 once Maintain is idle.
  size_t dead_rows = 0;
  size_t segments = 0;  // Sealed ones.
  size_t graphs = 0;    // Linked ones.
  // What a search for up to 100 items is expected to scan rather than walk.
  size_t scanned_rows = 0;

  size_t memory_bytes = 0;
  // The same once every item is linked and every dead row is gone.
  size_t settled_bytes = 0;
  size_t column_bytes = 0;  // About what metadata takes of that.
  size_t disk_bytes = 0;
  // Changes whenever a segment of a lasting folder comes or goes.
  uint64_t layout = 0;

  // Recall@10 at the default target: of real queries once enough are checked,
  // and until then of stored items. Absent while every search is a scan.
  std::optional<double> measured_recall;
  // By how much real queries have raised the effort of each walk.
  double effort_factor = 1;
};

// A collection's items at one moment, under one model, in this process.
// Immutable; later writes never change or free one that is held.
class Snapshot : public Shard {
 public:
  virtual const Model& model() const = 0;
  virtual const IndexStats& stats() const = 0;

  // The item's φ, valid while the snapshot is; empty if there is no such item.
  virtual std::span<const float> Find(std::string_view id) const = 0;

  virtual KeywordQuery WeighKeywords(std::string_view text) const = 0;

  // One of stats().graphs, largest first, for Index::AdoptGraph.
  virtual std::string SaveGraph(size_t graph) const = 0;
  virtual size_t SavedGraphBytes(size_t graph) const = 0;
};

}  // namespace nearbound
