#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/memory_budget.h"
#include "base/metadata.h"
#include "base/mutex.h"
#include "index/filter/field_key.h"
#include "index/rows/row_set.h"
#include "index/rows/string_list.h"

namespace nearbound {

// The index of a segment's metadata: its fields in order, each with its
// distinct keys in order, each with its rows. Thread-safe.
class Columns {
 public:
  // Room for so many fields, keys and entries, which are pairs of key and row.
  struct Capacity {
    size_t fields = 0;
    size_t name_bytes = 0;
    size_t keys = 0;
    size_t key_bytes = 0;
    size_t entries = 0;
  };

  Columns() : Columns(Capacity()) {}
  explicit Columns(std::span<const Metadata> rows);
  explicit Columns(std::span<const Metadata* const> rows);
  explicit Columns(std::span<const Renumbered<Columns>> sources);

  // The most that indexing one item's metadata adds.
  static size_t BytesFor(const Metadata& metadata);

  // The most that Having keeps in memory beside the arrays.
  size_t CacheBytes(size_t row_count) const;

  // Of `row_count` rows, those with a key of the field in one of the ranges.
  RowSet Having(std::string_view name, std::span<const KeyRange> ranges,
                size_t row_count) const;

  // One field, turned round. It must not outlive its columns.
  struct RowKeys {
    // Empty if the row lacks the field.
    std::string_view operator[](Row row) const {
      return numbers[row] == kAbsent ? "" : (*keys)[first_key + numbers[row]];
    }

    std::string field;
    const StringList* keys = nullptr;
    size_t first_key = 0;
    std::vector<uint32_t> numbers;
    size_t groups = 0;  // The distinct keys, and the rows without one.
    MemoryBudget::Reservation memory;
  };

  // Those of the last two fields that were asked for are kept.
  std::shared_ptr<const RowKeys> KeysByRow(std::string_view name,
                                           size_t row_count,
                                           MemoryBudget& memory) const;

  void ForEachArray(auto&& visit) {
    names_.ForEachArray(visit);
    keys_.ForEachArray(visit);
    visit(first_key_);
    visit(first_entry_);
    visit(rows_);
  }

 private:
  // Element i holds a field's first i strides of entries, so that a wide range
  // costs one bitmap operation and its two ragged ends.
  using Prefixes = std::vector<RowSet>;
  struct Cache {
    Mutex mutex;
    absl::flat_hash_map<size_t, std::unique_ptr<const Prefixes>> prefixes
        ABSL_GUARDED_BY(mutex);
    std::shared_ptr<const RowKeys> row_keys[2] ABSL_GUARDED_BY(mutex);
  };

  explicit Columns(const Capacity& capacity);
  void Append(std::string_view field, std::string_view key, Row row);
  void Finish();

  std::optional<size_t> FindField(std::string_view name) const;
  size_t FirstEntry(size_t field, std::string_view lowest_key) const;
  size_t CountSingleEntries(size_t field) const;
  const Prefixes& PrefixesOf(size_t field, size_t row_count) const;

  StringList names_;
  StringList keys_;
  Array<uint64_t> first_key_;    // By field, and one past the last.
  Array<uint64_t> first_entry_;  // By key, and one past the last.
  Array<Row> rows_;              // By entry.
  size_t appended_ = 0;
  std::unique_ptr<Cache> cache_ = std::make_unique<Cache>();
};

}  // namespace nearbound
