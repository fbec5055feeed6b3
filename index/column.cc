#include "index/column.h"

#include <algorithm>

namespace nearbound {
namespace {

constexpr size_t kPrefixes = 32;
constexpr size_t kMinStride = 256;

}  // namespace

std::vector<Row> RowsOf(const RowSet& set) {
  std::vector<Row> rows(set.cardinality());
  if (!rows.empty()) set.toUint32Array(rows.data());
  return rows;
}

Column::Column(std::vector<std::pair<std::string, Row>> entries) {
  std::ranges::sort(entries);
  entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
  for (const auto& [key, row] : entries) Append(key, row);
  Finish();
}

Column::Column(const Column& earlier, const Column& later,
               absl::FunctionRef<Row(Row)> renumber) {
  rows_.reserve(earlier.rows_.size() + later.rows_.size());
  size_t next_earlier = 0;
  size_t next_later = 0;
  while (next_earlier < earlier.key_count() || next_later < later.key_count()) {
    const bool take_earlier =
        next_later == later.key_count() ||
        (next_earlier < earlier.key_count() &&
         earlier.key(next_earlier) <= later.key(next_later));
    const Column& from = take_earlier ? earlier : later;
    const size_t index = take_earlier ? next_earlier++ : next_later++;
    for (size_t i = from.row_starts_[index]; i < from.row_starts_[index + 1];
         ++i) {
      const Row row = renumber(from.rows_[i]);
      if (row != kAbsent) Append(from.key(index), row);
    }
  }
  Finish();
}

std::string_view Column::key(size_t index) const {
  return {keys_.data() + key_starts_[index],
          key_starts_[index + 1] - key_starts_[index]};
}

void Column::Append(std::string_view key, Row row) {
  if (rows_.empty() || key != this->key(key_count() - 1)) {
    keys_.append(key);
    key_starts_.push_back(keys_.size());
    row_starts_.push_back(rows_.size());
  }
  rows_.push_back(row);
  lowest_row_ = std::min(lowest_row_, row);
  highest_row_ = std::max(highest_row_, row);
}

void Column::Finish() {
  row_starts_.push_back(rows_.size());
  keys_.shrink_to_fit();
  key_starts_.shrink_to_fit();
  row_starts_.shrink_to_fit();
  rows_.shrink_to_fit();
  memory_bytes_ = sizeof(*this) + keys_.size() + rows_.size() * sizeof(Row) +
                  2 * row_starts_.size() * sizeof(size_t);

  const size_t single = FirstPosition(ElementKey(""));
  stride_ = std::max(kMinStride, single / kPrefixes);
  prefixes_.emplace_back();
  for (size_t end = stride_; end <= single; end += stride_) {
    prefixes_.push_back(
        prefixes_.back() |
        SetOf({rows_.begin() + (end - stride_), rows_.begin() + end}));
    memory_bytes_ += prefixes_.back().getSizeInBytes();
  }
}

size_t Column::FirstPosition(std::string_view lowest_key) const {
  const auto first = std::ranges::partition_point(
      key_starts_.begin(), key_starts_.end() - 1, [&](const size_t& start) {
        return key(&start - key_starts_.data()) < lowest_key;
      });
  return row_starts_[first - key_starts_.begin()];
}

// A bitmap takes rows far faster in order.
RowSet Column::SetOf(std::vector<Row> rows) const {
  if (rows.size() < kMinStride) {
    std::ranges::sort(rows);
  } else {
    SortDistinct(rows, lowest_row_, highest_row_ + 1);
  }
  return {rows.size(), rows.data()};
}

RowSet Column::Select(std::span<const KeyRange> ranges) const {
  RowSet selected;
  std::vector<Row> loose;
  const auto add_loose = [&](size_t begin, size_t end) {
    loose.insert(loose.end(), rows_.begin() + begin, rows_.begin() + end);
  };
  for (const KeyRange& range : ranges) {
    const size_t begin = FirstPosition(range.begin);
    const size_t end = std::max(begin, FirstPosition(range.end));
    const size_t first = (begin + stride_ - 1) / stride_;
    const size_t last = std::min(end / stride_, prefixes_.size() - 1);
    if (first < last) {
      selected |= prefixes_[last] - prefixes_[first];
      add_loose(begin, first * stride_);
      add_loose(last * stride_, end);
    } else {
      add_loose(begin, end);
    }
  }
  selected |= SetOf(std::move(loose));
  return selected;
}

}  // namespace nearbound
