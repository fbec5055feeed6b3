#pragma once

#include <csv.h>

#include "cli/files/table_reader.h"
#include "cli/files/text_input.h"

namespace nearbound {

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

  // Reads the next row that is not blank; false at the end of the file. A lone
  // "" is a row, since pandas writes that for a blank in a single column.
  absl::StatusOr<bool> Next(TableRow& row);

 private:
  absl::StatusOr<bool> NextOrBlank(TableRow& row);

  TextInput& text_;
  csv_parser parser_ = {};
};

}  // namespace nearbound
