#pragma once

#include <cstddef>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "base/metadata.h"
#include "index/column.h"
#include "index/filter.h"

namespace nearbound {

// The metadata indexes of the rows [begin, end), dead ones included. Immutable.
class Segment {
 public:
  // `metadata` has an entry for each row, or none.
  Segment(Row begin, Row end, std::span<const Metadata> metadata);

  // Joins two adjacent segments; see Column for `renumber`.
  Segment(Row begin, Row end, const Segment& earlier, const Segment& later,
          absl::FunctionRef<Row(Row)> renumber);

  Row begin() const { return begin_; }
  Row end() const { return end_; }
  size_t size() const { return end_ - begin_; }
  size_t memory_bytes() const { return memory_bytes_; }

  // The rows for which `condition` has the value `wanted`, rather than the
  // other value or none.
  RowSet Select(const Filter::Node& condition, bool wanted = true) const;

  // The rows in the order of their ids. Sorted on first use, since most
  // collections are never listed.
  std::span<const Row> ById(absl::FunctionRef<std::string_view(Row)> id) const;

 private:
  void AddColumn(const std::string& field, Column column);

  Row begin_;
  Row end_;
  absl::flat_hash_map<std::string, Column> columns_;
  size_t memory_bytes_ = 0;
  mutable std::once_flag sorted_;
  mutable std::vector<Row> by_id_;
};

}  // namespace nearbound
