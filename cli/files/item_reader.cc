#include "cli/files/item_reader.h"

#include <algorithm>
#include <cmath>

#include "base/status.h"
#include "cli/files/cells.h"
#include "cli/files/column_roles.h"
#include "cli/files/csv_table.h"
#include "cli/files/json_table.h"
#include "cli/files/npy.h"
#include "cli/files/table_items.h"

namespace nearbound {
namespace {

constexpr double kMaxMagnitude = 1e15;

class NpyItems : public ItemReader {
 public:
  explicit NpyItems(NpyReader reader) : reader_(std::move(reader)) {}

  absl::StatusOr<bool> Next(v1::Item& item) override {
    ASSIGN_OR_RETURN(const std::span<const double> row, reader_.NextRow());
    if (row.empty()) return false;
    const absl::Status status = SetVector(row, *item.mutable_vector());
    if (!status.ok()) return At(Place(), status);
    return true;
  }

  absl::Status Rewind() override {
    reader_.Rewind();
    return absl::OkStatus();
  }

  std::string Place() const override { return reader_.Place(); }

 private:
  NpyReader reader_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ItemReader>> OpenItemReader(
    Source& source, const Layout& layout, const Destination& destination,
    bool has_vectors) {
  if (source.format == FileFormat::kNpy) {
    if (!has_vectors || destination.use == Destination::kUpdate ||
        !layout.vector_columns.empty()) {
      return InvalidArgument(
          "%s has no named columns; use CSV or JSON Lines for those",
          source.file.name());
    }
    ASSIGN_OR_RETURN(NpyReader reader, NpyReader::Open(source.file));
    return std::make_unique<NpyItems>(std::move(reader));
  }
  std::unique_ptr<TableReader> table;
  if (source.format == FileFormat::kJsonLines) {
    ASSIGN_OR_RETURN(table, OpenJsonTable(*source.text));
  } else {
    const auto is_header = [&](std::span<const TableRow> rows) {
      return IsItemHeader(rows, layout, destination.collection);
    };
    ASSIGN_OR_RETURN(table, CsvTable::Open(*source.text, is_header));
  }
  return OpenTableItems(std::move(table), layout, destination, has_vectors);
}

absl::Status SetVector(std::span<const double> values,
                       google::protobuf::RepeatedField<float>& vector) {
  if (values.empty() || values.size() > kMaxDimension) {
    return InvalidArgument(
        "the vector has %d values, but it must have from 1 to %d",
        values.size(), kMaxDimension);
  }
  vector.Resize(static_cast<int>(values.size()), 0);
  float* narrowed = vector.mutable_data();
  for (size_t i = 0; i < values.size(); ++i) {
    if (!(std::abs(values[i]) <= kMaxMagnitude)) {
      return InvalidArgument(
          "the vector holds %s at position %d, but values must be finite and "
          "at most 1e15 in magnitude; correct or remove it",
          std::isnan(values[i]) ? "NaN" : ShortestText(values[i]), i);
    }
    narrowed[i] = static_cast<float>(values[i]);
  }
  return absl::OkStatus();
}

}  // namespace nearbound
