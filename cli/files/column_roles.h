// Which columns of a table are its ids and its vector.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/files/layout.h"
#include "cli/files/table_reader.h"

namespace nearbound {

struct ColumnRoles {
  int id = -1;

  // Without `id`: a column that looks as if it were meant for ids.
  std::string possible_id;

  int text = -1;

  // The vector is in the one cell `list`, or has a value from each of `values`.
  int list = -1;
  std::vector<int> values;

  // The names of `values`, if the collection should remember them.
  std::vector<std::string> vector_columns;

  // Whether only their content singled out the vector's columns.
  bool by_content = false;
};

// Fails, naming the option that settles it, where there is more than one way.
// Without `has_vectors`, every column but the id is metadata.
absl::StatusOr<ColumnRoles> ChooseColumns(const TableReader& table,
                                          const Layout& layout,
                                          const Destination& destination,
                                          bool has_vectors);

// Whether the first of `rows` names the columns of a table of items.
absl::StatusOr<bool> IsItemHeader(std::span<const TableRow> rows,
                                  const Layout& layout,
                                  const v1::Collection& collection);

// Also true of "Unnamed: 0", as pandas reads back a frame's index.
bool IsUnnamed(std::string_view name);

// The columns' names for a message, shortened if they are many.
std::string Listed(const TableReader& table, const std::vector<int>& columns);

}  // namespace nearbound
