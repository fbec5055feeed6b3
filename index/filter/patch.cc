#include "index/filter/patch.h"

#include <algorithm>

namespace nearbound {

Patch::Patch(std::vector<Row> rows, Columns columns, MemoryBudget& memory)
    : rows_(std::move(rows)),
      row_set_(rows_.size(), rows_.data()),
      columns_(std::move(columns)) {
  constexpr size_t kOverheadBytes = 1024;
  size_t bytes = kOverheadBytes + rows_.size() * sizeof(Row) +
                 row_set_.getSizeInBytes() + columns_.CacheBytes(rows_.size());
  columns_.ForEachArray(
      [&](const auto& array) { bytes += array.size_bytes(); });
  memory_ = memory.Hold(bytes);
}

Row Patch::Find(Row row) const {
  if (!row_set_.contains(row)) return kAbsent;
  return std::ranges::lower_bound(rows_, row) - rows_.begin();
}

RowSet PatchedRows(PatchSpan patches) {
  RowSet rows;
  for (const auto& patch : patches) rows |= patch->row_set();
  return rows;
}

size_t PatchBytes(PatchSpan patches) {
  size_t bytes = 0;
  for (const auto& patch : patches) bytes += patch->memory_bytes();
  return bytes;
}

size_t BytesOncePatched(size_t column_bytes, size_t row_count,
                        PatchSpan patches) {
  if (patches.empty()) return column_bytes;
  RowSet overruled;
  size_t bytes = 0;
  for (size_t i = patches.size(); i-- > 0;) {
    const Patch& patch = *patches[i];
    bytes += patch.memory_bytes() *
             patch.row_set().andnot_cardinality(overruled) /
             patch.rows().size();
    overruled |= patch.row_set();
  }
  return bytes +
         column_bytes * (row_count - overruled.cardinality()) / row_count;
}

std::shared_ptr<const Patch> JoinPatches(PatchSpan patches,
                                         MemoryBudget& memory,
                                         std::span<const Row> new_rows) {
  std::vector<Row> rows = RowsOf(PatchedRows(patches));
  if (!new_rows.empty())
    std::erase_if(rows, [&](Row row) { return new_rows[row] == kAbsent; });
  ColumnSources sources;
  sources.Add(nullptr, 0, patches, [&](Row row) {
    const auto found = std::ranges::lower_bound(rows, row);
    return found != rows.end() && *found == row ? Row(found - rows.begin())
                                                : kAbsent;
  });
  if (!new_rows.empty()) {
    for (Row& row : rows) row = new_rows[row];
  }
  return std::make_shared<Patch>(std::move(rows), sources.Merge(), memory);
}

void AddPatch(std::shared_ptr<const Patch> patch, MemoryBudget& memory,
              Patches& patches) {
  size_t rows = patch->rows().size();
  size_t first = patches.size();
  while (first > 0 && patches[first - 1]->rows().size() <= 2 * rows)
    rows += patches[--first]->rows().size();
  patches.push_back(std::move(patch));
  if (first + 1 == patches.size()) return;
  patches[first] = JoinPatches(PatchSpan(patches).subspan(first), memory);
  patches.resize(first + 1);
}

void ColumnSources::Add(const Columns* columns, size_t row_count,
                        PatchSpan patches,
                        absl::FunctionRef<Row(Row)> new_row) {
  RowSet overruled;
  const auto add = [&](const Columns* source, std::vector<Row> rows) {
    for (Row& row : rows)
      row = overruled.contains(row) ? kAbsent : new_row(row);
    sources_.push_back({source, numberings_.emplace_back(std::move(rows))});
  };
  for (size_t i = patches.size(); i-- > 0;) {
    const Patch& patch = *patches[i];
    add(&patch.columns(), {patch.rows().begin(), patch.rows().end()});
    overruled |= patch.row_set();
  }
  if (columns != nullptr) add(columns, Sequence(0, row_count));
}

}  // namespace nearbound
