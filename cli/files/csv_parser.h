#pragma once

#include <csv.h>

#include <cstdint>
#include <string>
#include <vector>

#include "cli/files/text_input.h"

namespace nearbound {

struct CsvRow {
  // The number of cells, not counting blank ones at the end.
  size_t Extent() const;

  int64_t line = 0;  // Where the row begins.
  std::vector<std::string> cells;
};

struct CsvDialect {
  char delimiter = ',';
  // Whether spaces around a cell are layout, as in `a, b, c`, and not content.
  bool padded = false;
};

// Splits text into rows with libcsv.
class CsvParser {
 public:
  // Reads on from where `text` is. It must outlive this.
  CsvParser(TextInput& text, CsvDialect dialect);
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;
  ~CsvParser();

  // Reads the next row that is not blank; false at the end of the file.
  absl::StatusOr<bool> Next(CsvRow& row);

 private:
  absl::StatusOr<bool> NextOrBlank(CsvRow& row);

  TextInput& text_;
  csv_parser parser_ = {};
};

}  // namespace nearbound
