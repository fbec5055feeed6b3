#include "index/table.h"

#include <algorithm>
#include <bit>
#include <random>
#include <utility>

#include "absl/hash/hash.h"

namespace nearbound {
namespace {

// Seeded anew in each process, so ids cannot be chosen to collide.
uint32_t HashOf(std::string_view id) {
  return absl::Hash<std::string_view>()(id);
}

}  // namespace

Table::Table(size_t dimension)
    : dimension_(dimension),
      storage_(std::make_shared<Storage>(dimension)),
      dead_(std::make_shared<RowSet>()) {
  Reserve(1);
}

size_t Table::memory_bytes() const {
  size_t bytes = size_ * (dimension_ * sizeof(float) + sizeof(Record)) +
                 id_bytes_ + slots_->size() * sizeof(Row);
  for (const auto& segment : segments_) bytes += segment->memory_bytes();
  return bytes;
}

std::atomic<Row>& Table::SlotOf(std::string_view id, uint32_t hash) const {
  for (size_t i = hash;; ++i) {
    std::atomic<Row>& slot = (*slots_)[i & (slots_->size() - 1)];
    const Row row = slot.load(std::memory_order_acquire);
    if (row == kAbsent) return slot;
    const Record& record = *storage_->records[row];
    if (record.hash == hash && record.id == id) return slot;
  }
}

Row Table::Find(std::string_view id) const {
  Row row = SlotOf(id, HashOf(id)).load(std::memory_order_acquire);
  // Rows that came later are skipped. If a writer has just filled an empty slot
  // with another id, all of that id's rows came later.
  while (row != kAbsent && row >= size_) row = storage_->records[row]->previous;
  return row != kAbsent && IsLive(row) ? row : kAbsent;
}

RowSet Table::Select(const Filter& filter) const {
  RowSet rows;
  if (filter.matches_all()) {
    rows.addRange(0, size_);
  } else {
    for (const auto& segment : segments_)
      rows |= segment->Select(*filter.root());
  }
  rows -= *dead_;
  return rows;
}

std::vector<Row> Table::SampleLiveRows(size_t count) const {
  std::vector<Row> rows = RowsOf(Select(Filter()));
  if (count >= rows.size()) return rows;
  std::mt19937 random(count);
  for (size_t i = 0; i < count; ++i) {
    std::swap(rows[i], rows[i + random() % (rows.size() - i)]);
  }
  rows.resize(count);
  std::ranges::sort(rows);
  return rows;
}

std::vector<std::string_view> Table::List(const RowSet& rows,
                                          std::string_view after,
                                          size_t limit) const {
  const auto id_of = [this](Row row) { return id(row); };
  std::vector<std::string_view> ids;
  for (const auto& segment : segments_) {
    const std::span<const Row> sorted = segment->ById(id_of);
    const size_t before = ids.size();
    for (auto row = std::ranges::upper_bound(sorted, after, {}, id_of);
         row != sorted.end() && ids.size() - before < limit; ++row) {
      if (rows.contains(*row)) ids.push_back(id(*row));
    }
    std::inplace_merge(ids.begin(), ids.begin() + before, ids.end());
    ids.resize(std::min(ids.size(), limit));
  }
  return ids;
}

void Table::Reserve(size_t rows) {
  storage_->vectors.Reserve(rows);
  storage_->records.Reserve(rows);
  if (slots_ && slots_->size() >= 2 * rows) return;
  // Earlier tables keep the old slots, which hold all of their rows.
  slots_ = std::make_shared<Slots>(std::bit_ceil(2 * rows));
  for (auto& slot : *slots_) slot.store(kAbsent, std::memory_order_relaxed);
  for (Row row = 0; row < committed_; ++row) {
    const Record& record = *storage_->records[row];
    SlotOf(record.id, record.hash).store(row, std::memory_order_relaxed);
  }
}

void Table::AppendRow(std::string_view id, const float* vector) {
  auto* text = static_cast<char*>(storage_->id_text.allocate(id.size() + 1, 1));
  std::ranges::copy(id, text);
  *storage_->records[size_] = {{text, id.size()}, HashOf(id), kAbsent};
  std::copy_n(vector, dimension_, storage_->vectors[size_]);
  id_bytes_ += id.size() + 1;
  ++size_;
}

void Table::SetDead(RowSet dead) {
  dead_count_ = dead.cardinality();
  dead_ = std::make_shared<RowSet>(std::move(dead));
}

void Table::Write(std::span<const std::string> ids,
                  std::span<const float> vectors,
                  std::span<const Metadata> metadata,
                  std::span<const std::string> deleted) {
  RowSet killed;
  for (const std::span<const std::string> list : {ids, deleted}) {
    for (const std::string& id : list) {
      if (const Row row = Find(id); row != kAbsent) killed.add(row);
    }
  }
  if (!killed.isEmpty()) SetDead(*dead_ | killed);
  if (ids.empty()) return;

  auto segment = std::make_shared<Segment>(size_, size_ + ids.size(), metadata);
  for (; !segments_.empty() && segments_.back()->size() <= 2 * segment->size();
       segments_.pop_back()) {
    const Segment& earlier = *segments_.back();
    segment =
        std::make_shared<Segment>(earlier.begin(), segment->end(), earlier,
                                  *segment, [](Row row) { return row; });
  }
  segments_.push_back(std::move(segment));

  Reserve(size_ + ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    AppendRow(ids[i], &vectors[i * dimension_]);
  }
}

void Table::Commit() noexcept {
  for (; committed_ < size_; ++committed_) {
    Record& record = *storage_->records[committed_];
    std::atomic<Row>& slot = SlotOf(record.id, record.hash);
    record.previous = slot.load(std::memory_order_relaxed);
    slot.store(committed_, std::memory_order_release);
  }
}

Table::Compaction::Compaction(const Table& source)
    : table_(source.dimension()) {
  CopyRows(source);
}

void Table::Compaction::CopyRows(const Table& source) {
  table_.Reserve(table_.size_ + std::min(source.live_count(),
                                         source.size_ - new_rows_.size()));
  for (Row row = new_rows_.size(); row < source.size_; ++row) {
    const bool live = source.IsLive(row);
    new_rows_.push_back(live ? table_.size_ : kAbsent);
    if (live) table_.AppendRow(source.id(row), source.vector(row));
  }
  table_.Commit();
}

Table Table::Compaction::Finish(const Table& latest) && {
  CopyRows(latest);
  RowSet dead;
  for (const Row row : RowsOf(*latest.dead_)) {
    if (new_rows_[row] != kAbsent) dead.add(new_rows_[row]);
  }
  table_.SetDead(std::move(dead));

  // Smallest first, so that no row is copied often; renumbered last.
  auto joined = std::make_shared<Segment>(0, 0, std::span<const Metadata>());
  for (size_t i = latest.segments_.size(); i-- > 0;) {
    joined = std::make_shared<Segment>(
        0, table_.size_, *latest.segments_[i], *joined,
        [&](Row row) { return i == 0 ? new_rows_[row] : row; });
  }
  table_.segments_ = {std::move(joined)};
  return std::move(table_);
}

}  // namespace nearbound
