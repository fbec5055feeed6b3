#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/memory_budget.h"
#include "index/filter/columns.h"

namespace nearbound {

// Newer metadata for some rows of a segment, which overrules all that the
// segment has for them. Immutable.
class Patch {
 public:
  // `rows` ascend, and `columns` numbers them from 0.
  Patch(std::vector<Row> rows, Columns columns, MemoryBudget& memory);

  std::span<const Row> rows() const { return rows_; }
  const RowSet& row_set() const { return row_set_; }
  const Columns& columns() const { return columns_; }
  size_t memory_bytes() const { return memory_.bytes(); }

  // The row's number in columns(), or kAbsent.
  Row Find(Row row) const;

 private:
  const std::vector<Row> rows_;
  const RowSet row_set_;
  Columns columns_;
  MemoryBudget::Reservation memory_;
};

// Oldest first; a later one overrules an earlier.
using Patches = std::vector<std::shared_ptr<const Patch>>;
using PatchSpan = std::span<const Patches::value_type>;

RowSet PatchedRows(PatchSpan patches);
size_t PatchBytes(PatchSpan patches);

// About what columns of `column_bytes` and `row_count` rows will take once a
// merge has put `patches` in place of the rows that they overrule.
size_t BytesOncePatched(size_t column_bytes, size_t row_count,
                        PatchSpan patches);

// One that has the effect of `patches`. If `new_rows` is given, it is for the
// segment that a merge has made, and its numbers must ascend.
std::shared_ptr<const Patch> JoinPatches(PatchSpan patches,
                                         MemoryBudget& memory,
                                         std::span<const Row> new_rows = {});

// Appends `patch`, and joins the last few so that each is more than twice the
// size of the next.
void AddPatch(std::shared_ptr<const Patch> patch, MemoryBudget& memory,
              Patches& patches);

// The columns that go into one merge.
class ColumnSources {
 public:
  // What the patches have for their rows, and `columns` for the others.
  // `new_row` gives each row's number in the result, or kAbsent.
  void Add(const Columns* columns, size_t row_count, PatchSpan patches,
           absl::FunctionRef<Row(Row)> new_row);

  Columns Merge() const { return Columns(sources_); }

 private:
  std::vector<std::vector<Row>> numberings_;
  std::vector<Renumbered<Columns>> sources_;
};

}  // namespace nearbound
