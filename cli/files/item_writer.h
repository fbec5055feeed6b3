// Writes files that the readers here take back unchanged.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cli/files/output_file.h"
#include "cli/files/source.h"
#include "nearbound/v1/items.pb.h"

namespace nearbound {

// One line of CSV, with its end. Cells are quoted where needed; users' text
// must be Guarded already.
std::string CsvLine(const std::vector<std::string>& cells,
                    char delimiter = ',');

// Safe to open in a spreadsheet. Empty if `item` has no such field.
std::string MetadataCell(const v1::Item& item, const std::string& field);

// Writes items in one format. A .npy file holds their vectors alone.
class ItemWriter {
 public:
  // A table has the columns id, v0 and on for `dimension` values (which may be
  // 0), and `fields`.
  static absl::StatusOr<ItemWriter> Create(const std::string& path,
                                           FileFormat format, int dimension,
                                           std::set<std::string> fields);

  absl::Status Write(const v1::Item& item);

  // As in OutputFile.
  absl::Status Commit();

 private:
  ItemWriter() = default;

  absl::Status WriteTableHeader();
  absl::Status WriteTableRow(const v1::Item& item);
  absl::Status WriteCells(const std::vector<std::string>& cells);

  std::unique_ptr<OutputFile> file_;
  FileFormat format_ = FileFormat::kCsv;
  int dimension_ = 0;
  std::set<std::string> fields_;
  int64_t rows_ = 0;
};

}  // namespace nearbound
