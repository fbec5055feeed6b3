#include "cli/files/item_writer.h"

#include <csv.h>

#include "absl/strings/str_join.h"
#include "base/hash.h"
#include "base/status.h"
#include "cli/files/cells.h"
#include "cli/files/json_lines.h"
#include "cli/files/npy.h"

namespace nearbound {

std::string CsvLine(const std::vector<std::string>& cells, char delimiter) {
  // Every possible delimiter is quoted, since a spreadsheet may split on one.
  const auto append = [](std::string* line, const std::string& cell) {
    if (cell.find_first_of(",;|\t\"\r\n") == std::string::npos &&
        Trimmed(cell).size() == cell.size()) {
      line->append(cell);
      return;
    }
    std::string quoted(2 * cell.size() + 2, '\0');
    line->append(
        quoted, 0,
        csv_write(quoted.data(), quoted.size(), cell.data(), cell.size()));
  };
  return absl::StrJoin(cells, std::string(1, delimiter), append) + "\n";
}

std::string MetadataCell(const v1::Item& item, const std::string& field) {
  const auto found = item.metadata().find(field);
  if (found == item.metadata().end()) return "";
  const v1::Value& value = found->second;
  if (value.has_timestamp_value()) return value.timestamp_value();
  return value.has_string_value() ? Guarded(value.string_value())
                                  : ToJsonText(value);
}

absl::StatusOr<ItemWriter> ItemWriter::Create(const std::string& path,
                                              FileFormat format, int dimension,
                                              std::set<std::string> fields) {
  ItemWriter writer;
  writer.format_ = format;
  writer.dimension_ = dimension;
  writer.fields_ = std::move(fields);
  ASSIGN_OR_RETURN(writer.file_, OutputFile::Create(path));
  if (format == FileFormat::kNpy) {
    // The header is written again at the end, so a pipe is refused now.
    RETURN_IF_ERROR(writer.file_->Rewind());
    RETURN_IF_ERROR(writer.file_->Write(NpyHeader(0, dimension)));
  } else if (format != FileFormat::kJsonLines) {
    RETURN_IF_ERROR(writer.WriteTableHeader());
  }
  return writer;
}

absl::Status ItemWriter::WriteCells(const std::vector<std::string>& cells) {
  return file_->Write(CsvLine(cells, format_ == FileFormat::kTsv ? '\t' : ','));
}

absl::Status ItemWriter::WriteTableHeader() {
  std::vector<std::string> names = {"id"};
  for (int i = 0; i < dimension_; ++i) names.push_back("v" + std::to_string(i));
  std::set<std::string> keys(names.begin(), names.end());
  if (dimension_ > 0) {
    keys.insert({"vector", "embedding", "v" + std::to_string(dimension_)});
  }
  for (const std::string& field : fields_) {
    if (keys.contains(KeyOf(field))) {
      return InvalidArgument(
          "the metadata field %s would be taken for another column; export to "
          ".jsonl instead",
          Quoted(field));
    }
    names.push_back(Guarded(field));
  }
  return WriteCells(names);
}

absl::Status ItemWriter::WriteTableRow(const v1::Item& item) {
  for (const auto& [field, value] : item.metadata()) {
    if (!fields_.contains(field)) {
      return Error(absl::StatusCode::kAborted,
                   "the field %s appeared during the export; repeat it",
                   Quoted(field));
    }
  }
  std::vector<std::string> cells = {Guarded(item.id())};
  for (int i = 0; i < dimension_; ++i) {
    cells.push_back(ShortestText(item.vector(i)));
  }
  for (const std::string& field : fields_) {
    cells.push_back(MetadataCell(item, field));
  }
  return WriteCells(cells);
}

absl::Status ItemWriter::Write(const v1::Item& item) {
  if (dimension_ > 0 && item.vector_size() != dimension_) {
    return absl::AbortedError("the vectors' length changed meanwhile; repeat");
  }
  ++rows_;
  if (format_ == FileFormat::kNpy) {
    return file_->Write(AsBytes(std::span(item.vector().data(), dimension_)));
  }
  if (format_ != FileFormat::kJsonLines) return WriteTableRow(item);
  if (dimension_ > 0) return file_->Write(ToJsonLine(item) + "\n");
  v1::Item bare = item;
  bare.clear_vector();
  return file_->Write(ToJsonLine(bare) + "\n");
}

absl::Status ItemWriter::Commit() {
  if (format_ == FileFormat::kNpy) {
    RETURN_IF_ERROR(file_->Rewind());
    RETURN_IF_ERROR(file_->Write(NpyHeader(rows_, dimension_)));
  }
  return file_->Commit();
}

}  // namespace nearbound
