#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "cli/files/csv_parser.h"
#include "cli/files/table_reader.h"

namespace nearbound {

// The table in a CSV or TSV file as people save it. Its delimiter, its decimal
// mark and any title above it are worked out from the first rows.
class CsvTable : public TableReader {
 public:
  // Says whether the first of `rows` names the columns of the rest.
  using HeaderTest =
      std::function<absl::StatusOr<bool>(std::span<const TableRow> rows)>;

  // `text` must outlive the result.
  static absl::StatusOr<std::unique_ptr<CsvTable>> Open(
      TextInput& text, const HeaderTest& is_header);

  absl::StatusOr<bool> Next() override;
  absl::Status Rewind() override;
  std::string Place() const override { return text_->Place(row_.line); }

  // Whether rows may end early, as when a last column is left blank.
  void AllowShortRows() { allow_short_rows_ = true; }

 private:
  explicit CsvTable(TextInput& text) : text_(&text) {}

  absl::Status FindStart(const HeaderTest& is_header);
  absl::Status TakeHeader();

  TextInput* text_;
  CsvDialect dialect_;
  TableRow first_;  // The header, or the first row if there is none.
  size_t width_ = 0;
  bool allow_short_rows_ = false;
  std::unique_ptr<CsvParser> parser_;
};

// Whether the row is TREC's: a query, an unused 0, an item and a grade.
bool IsQrelsRow(const TableRow& row);

}  // namespace nearbound
