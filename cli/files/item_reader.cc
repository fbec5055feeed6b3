#include "cli/files/item_reader.h"

#include <algorithm>
#include <cmath>

#include "base/status.h"
#include "cli/files/cells.h"
#include "cli/files/csv_items.h"
#include "cli/files/json_lines.h"
#include "cli/files/npy.h"

namespace nearbound {
namespace {

constexpr double kMaxMagnitude = 1e15;
constexpr size_t kMaxIdBytes = 256;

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
    Source& source, const Layout& layout) {
  if (source.format == FileFormat::kJsonLines) {
    return OpenJsonItems(*source.text, layout);
  }
  if (source.format != FileFormat::kNpy) {
    return OpenCsvItems(*source.text, layout);
  }
  if (!layout.has_vectors || !layout.vector_columns.empty()) {
    return InvalidArgument(
        "%s has no named columns; use CSV or JSON Lines for those",
        source.file.name());
  }
  ASSIGN_OR_RETURN(NpyReader reader, NpyReader::Open(source.file));
  return std::make_unique<NpyItems>(std::move(reader));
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

absl::Status SetId(std::string_view id, v1::Item& item) {
  if (id.empty() || id.size() > kMaxIdBytes) {
    return InvalidArgument("the id has %d bytes, but it must have from 1 to %d",
                           id.size(), kMaxIdBytes);
  }
  item.set_id(std::string(id));
  return absl::OkStatus();
}

bool NamesVector(std::string_view name, const Layout& layout) {
  if (!layout.has_vectors) return false;
  const std::string key = KeyOf(name);
  if (layout.vector_columns.empty()) {
    return key == "vector" || key == "embedding";
  }
  return layout.vector_columns.size() == 1 &&
         key == KeyOf(layout.vector_columns[0]);
}

bool NamesId(std::string_view name, const Layout& layout) {
  return KeyOf(name) ==
         (layout.id_column.empty() ? "id" : KeyOf(layout.id_column));
}

}  // namespace nearbound
