#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "index/field_key.h"
#include "index/numbering.h"
#include "roaring/roaring.hh"

// CRoaring's class moved from the global namespace to `roaring` in 0.3.
namespace roaring {}
namespace nearbound::roaring_names {
using namespace ::roaring;  // NOLINT(google-build-using-namespace)
using Bitmap = Roaring;
}  // namespace nearbound::roaring_names

namespace nearbound {

using RowSet = roaring_names::Bitmap;

// The set's rows in ascending order.
std::vector<Row> RowsOf(const RowSet& set);

// The index of one metadata field over a range of rows: its distinct keys in
// order, each with its rows. Immutable.
class Column {
 public:
  Column() = default;
  explicit Column(std::vector<std::pair<std::string, Row>> entries);

  // Joins two columns, `earlier` having the lower rows. `renumber` keeps their
  // order, and drops a row by returning kAbsent.
  Column(const Column& earlier, const Column& later,
         absl::FunctionRef<Row(Row)> renumber);

  bool empty() const { return rows_.empty(); }
  size_t memory_bytes() const { return memory_bytes_; }

  // The rows that have a key in any of `ranges`.
  RowSet Select(std::span<const KeyRange> ranges) const;

 private:
  size_t key_count() const { return key_starts_.size() - 1; }
  std::string_view key(size_t index) const;
  void Append(std::string_view key, Row row);
  void Finish();
  size_t FirstPosition(std::string_view lowest_key) const;
  RowSet SetOf(std::vector<Row> rows) const;

  std::string keys_;
  std::vector<size_t> key_starts_ = {0};
  std::vector<size_t> row_starts_;  // For each key, and one past the last.
  std::vector<Row> rows_;
  Row lowest_row_ = kAbsent;
  Row highest_row_ = 0;

  // prefixes_[i] holds the first i * stride_ of rows_, so that a wide range
  // costs one bitmap operation and its two ragged ends. List elements are left
  // out, because a row may recur among them.
  std::vector<RowSet> prefixes_;
  size_t stride_ = 0;
  size_t memory_bytes_ = 0;
};

}  // namespace nearbound
