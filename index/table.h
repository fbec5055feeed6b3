#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/metadata.h"
#include "index/filter.h"
#include "index/numbering.h"
#include "index/pages.h"
#include "index/segment.h"

namespace nearbound {

// The rows of a collection at one moment: ids, embedded vectors, metadata
// indexes, and which rows are dead. A value that is cheap to copy.
//
// Successive tables share append-only storage, so only the latest may be
// changed, by one thread, while any thread reads earlier copies. To change it,
// copy it, call the changing methods, and Commit. A copy dropped before Commit
// leaves no trace.
class Table {
 public:
  explicit Table(size_t dimension);

  size_t dimension() const { return dimension_; }
  size_t size() const { return size_; }
  size_t dead_count() const { return dead_count_; }
  size_t live_count() const { return size_ - dead_count_; }
  size_t memory_bytes() const;

  const float* vector(Row row) const { return storage_->vectors[row]; }
  std::span<const float> values(Row row) const {
    return {vector(row), dimension_};
  }
  std::string_view id(Row row) const { return storage_->records[row]->id; }
  bool IsLive(Row row) const {
    return dead_count_ == 0 || !dead_->contains(row);
  }
  void PrefetchRow(Row row) const {
    Prefetch(vector(row), std::min<size_t>(dimension_ * sizeof(float), 512));
    __builtin_prefetch(storage_->records[row]);
  }

  // The live row with this id, or kAbsent.
  Row Find(std::string_view id) const;

  // The live rows that match.
  RowSet Select(const Filter& filter) const;

  // Up to `count` live rows in ascending order, the same for equal tables.
  std::vector<Row> SampleLiveRows(size_t count) const;

  // The first `limit` ids of `rows` after `after`, in byte order.
  std::vector<std::string_view> List(const RowSet& rows, std::string_view after,
                                     size_t limit) const;

  // Adds a row for each of `ids`, and kills the rows that these and `deleted`
  // had. `metadata` has an entry for each id, or none.
  void Write(std::span<const std::string> ids, std::span<const float> vectors,
             std::span<const Metadata> metadata,
             std::span<const std::string> deleted);

  // Makes the rows added since the last call findable by id.
  void Commit() noexcept;

  class Compaction;

 private:
  struct Record {
    std::string_view id;
    uint32_t hash;
    Row previous;  // The row that had this id before, or kAbsent.
  };
  struct Storage {
    explicit Storage(size_t dimension) : vectors(dimension) {}
    StableArray<float> vectors;
    StableArray<Record> records;
    std::pmr::monotonic_buffer_resource id_text;
  };
  // An open-addressed hash table of each id's newest row.
  using Slots = std::vector<std::atomic<Row>>;

  std::atomic<Row>& SlotOf(std::string_view id, uint32_t hash) const;
  void Reserve(size_t rows);
  void AppendRow(std::string_view id, const float* vector);
  void SetDead(RowSet dead);

  size_t dimension_;
  size_t size_ = 0;
  size_t committed_ = 0;
  size_t dead_count_ = 0;
  size_t id_bytes_ = 0;
  std::shared_ptr<Storage> storage_;
  std::shared_ptr<Slots> slots_;
  std::shared_ptr<const RowSet> dead_;
  // In row order, each more than twice the size of the next.
  std::vector<std::shared_ptr<const Segment>> segments_;
};

// Copies a table without its dead rows, in two steps so that writers need to
// wait only for the second.
class Table::Compaction {
 public:
  explicit Compaction(const Table& source);

  // The source's live rows, in their order, as yet without their metadata.
  const Table& table() const { return table_; }

  // Adds what was written between the source and `latest`, and commits.
  Table Finish(const Table& latest) &&;

 private:
  void CopyRows(const Table& source);

  Table table_;
  std::vector<Row> new_rows_;  // By the source's row; kAbsent if dropped.
};

}  // namespace nearbound
