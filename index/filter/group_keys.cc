#include "index/filter/group_keys.h"

#include "absl/container/flat_hash_set.h"

namespace nearbound {

GroupKeys::GroupKeys(const Table& table, std::string_view field,
                     MemoryBudget& memory)
    : table_(table),
      of_segment_(table.columns.KeysByRow(field, table.ids.size(), memory)) {
  for (const auto& patch : table.patches) {
    of_patches_.push_back(
        patch->columns().KeysByRow(field, patch->rows().size(), memory));
  }
}

std::string_view GroupKeys::operator[](Row row) const {
  for (size_t i = of_patches_.size(); i-- > 0;) {
    if (const Row place = table_.patches[i]->Find(row); place != kAbsent)
      return (*of_patches_[i])[place];
  }
  return (*of_segment_)[row];
}

size_t GroupKeys::CountGroups(const RowSet& rows, size_t most) const {
  if (of_patches_.empty()) most = std::min(most, of_segment_->groups);
  absl::flat_hash_set<std::string_view> seen;
  size_t count = 0;
  const char* previous = nullptr;
  for (const Row row : rows) {
    if (count == most) break;
    const std::string_view key = (*this)[row];
    count += key.empty() || (key.data() != previous && seen.insert(key).second);
    previous = key.data();
  }
  return count;
}

}  // namespace nearbound
