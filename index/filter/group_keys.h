#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "index/filter/table.h"

namespace nearbound {

// The key that each row of a table has in one field. The table's parts must
// outlive it.
class GroupKeys {
 public:
  GroupKeys(const Table& table, std::string_view field, MemoryBudget& memory);

  // Empty if the row lacks the field, which makes it a group of its own.
  std::string_view operator[](Row row) const;

  // How many groups `rows` make, or `most` if that is fewer.
  size_t CountGroups(const RowSet& rows, size_t most) const;

 private:
  const Table table_;
  const std::shared_ptr<const Columns::RowKeys> of_segment_;
  std::vector<std::shared_ptr<const Columns::RowKeys>> of_patches_;
};

}  // namespace nearbound
