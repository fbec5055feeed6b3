// Rows of text under column names, whatever the format that holds them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/files/cells.h"

namespace nearbound {

struct TableRow {
  // The number of cells, not counting blank ones at the end.
  size_t Extent() const;

  // Absent for -1 and past the row's end. A spreadsheet's guard is removed.
  Cell At(int column) const;

  int64_t line = 0;  // Where the row begins.
  std::vector<std::string> cells;
  std::vector<Cell::Form> forms;  // Empty if every cell is untyped.
};

inline bool IsSampleFull(size_t rows, size_t cells) {
  return rows >= 100 || cells >= 100'000;
}

class TableReader {
 public:
  virtual ~TableReader() = default;

  // Moves to the next row of data; false at the end of the file.
  virtual absl::StatusOr<bool> Next() = 0;
  virtual absl::Status Rewind() = 0;

  // Names the current row, or the table's first line before there is one.
  virtual std::string Place() const = 0;

  // Empty if there is no header. In JSON, any row may add names at the end.
  const std::vector<std::string>& names() const { return names_; }

  // The first rows of data.
  const std::vector<TableRow>& sample() const { return sample_; }

  const TableRow& row() const { return row_; }
  bool is_json() const { return is_json_; }
  char decimal_mark() const { return decimal_mark_; }

  // The column of this name, or else the only one that differs from it just as
  // KeyOf allows, or else -1.
  int Find(std::string_view name) const;

 protected:
  std::vector<std::string> names_;
  std::vector<TableRow> sample_;
  TableRow row_;
  bool is_json_ = false;
  char decimal_mark_ = '.';
};

}  // namespace nearbound
