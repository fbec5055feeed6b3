#pragma once

#include <span>
#include <string>
#include <string_view>

#include "index/rows/numbering.h"
#include "index/rows/string_list.h"

namespace nearbound {

// The id of each row, and the way back. No id occurs twice. Immutable.
class Ids {
 public:
  // Beside its text: where that starts, two slots and a place in the order.
  static constexpr size_t kBytesPerId = sizeof(uint64_t) + 3 * sizeof(Row);

  Ids() = default;
  explicit Ids(std::span<const std::string> ids);
  // The rows that each source keeps, which must be numbered in their order.
  explicit Ids(std::span<const Renumbered<Ids>> sources);

  size_t size() const { return text_.size(); }
  std::string_view operator[](Row row) const { return text_[row]; }
  void Prefetch(Row row) const { text_.Prefetch(row); }

  // kAbsent if there is no such row.
  Row Find(std::string_view id) const { return slots_[SlotOf(id)]; }

  // The rows in the byte order of their ids.
  std::span<const Row> sorted() const { return sorted_; }

  void ForEachArray(auto&& visit) {
    text_.ForEachArray(visit);
    visit(seed_);
    visit(slots_);
    visit(sorted_);
  }

 private:
  size_t SlotOf(std::string_view id) const;
  void FillSlots();

  StringList text_;
  Array<uint64_t> seed_;  // Random, so that ids cannot be chosen to collide.
  Array<Row> slots_;      // An open-addressed hash table.
  Array<Row> sorted_;
};

}  // namespace nearbound
