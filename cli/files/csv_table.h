#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cli/files/csv_parser.h"

namespace nearbound {

// The table in a CSV or TSV file as people save it. Its delimiter, its decimal
// mark and any title above it are worked out from the first rows.
class CsvTable {
 public:
  // Says whether the first of `rows` names the columns of the rest.
  using HeaderTest =
      std::function<absl::StatusOr<bool>(std::span<const CsvRow> rows)>;

  // `text` must outlive the result.
  static absl::StatusOr<CsvTable> Open(TextInput& text,
                                       const HeaderTest& is_header);

  // Trimmed. Empty if there is no header.
  const std::vector<std::string>& names() const { return names_; }
  size_t width() const { return width_; }
  char decimal_mark() const { return decimal_mark_; }

  // The first rows of data.
  const std::vector<CsvRow>& sample() const { return sample_; }

  // The column whose name matches `name` as KeyOf has it, or -1.
  int Find(std::string_view name) const;

  // Moves to the next row of data; false at the end of the file.
  absl::StatusOr<bool> Next();
  absl::Status Rewind();

  // In the current row, which has at least width() cells.
  const std::string& cell(size_t column) const { return row_.cells[column]; }

  // Names the current row, or the table's first line before there is one.
  std::string Place() const { return text_->Place(row_.line); }

  // Whether rows may end early, as when a last column is left blank.
  void AllowShortRows() { allow_short_rows_ = true; }

 private:
  explicit CsvTable(TextInput& text) : text_(&text) {}

  absl::Status FindStart(const HeaderTest& is_header);
  absl::Status TakeHeader();

  TextInput* text_;
  CsvDialect dialect_;
  char decimal_mark_ = '.';
  CsvRow first_;  // The header, or the first row if there is none.
  std::vector<std::string> names_;
  size_t width_ = 0;
  bool allow_short_rows_ = false;
  std::vector<CsvRow> sample_;
  std::unique_ptr<CsvParser> parser_;
  CsvRow row_;
};

}  // namespace nearbound
