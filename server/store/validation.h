// Checks on what users send. Each error names the place, the cause and the
// cure.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "nearbound/v1/collections.pb.h"
#include "nearbound/v1/items.pb.h"
#include "server/store/collections.h"
#include "server/store/items.h"
#include "server/store/records.h"

namespace nearbound {

inline constexpr size_t kMaxIdBytes = 256;

// A place in a request, such as `pairs[3].a`. Cheap until it is printed.
struct Place {
  static constexpr size_t kWhole = SIZE_MAX;  // For what is not in a list.

  std::string ToString() const;

  const char* list;
  size_t index;
  const char* member = "";
  std::string_view id = {};  // Of the item there, if it is one.
};

// Of a new collection or alias.
absl::Status CheckName(const std::string& name);

// The schema of a new collection, without its uid and time.
absl::StatusOr<store::Schema> CheckSchema(const std::string& name,
                                          uint32_t dimension,
                                          v1::BaseMetric metric,
                                          const v1::TextSettings& text);

absl::Status CheckId(std::string_view id, const Place& place);

absl::Status CheckValues(const ValueMap& values, const Place& place);
absl::Status CheckMetadataSize(std::string_view encoded, const Place& place);

// Remembers the names, if they are the first. Part of a write.
absl::Status AdmitVectorColumns(
    store::Connection& db, store::Head& head,
    const google::protobuf::RepeatedPtrField<std::string>& names);

absl::Status CheckVector(const store::Schema& schema,
                         std::span<const float> vector, const Place& place);

enum class PointUse {
  kMeasure,
  kName,  // A text alone will do.
};

// That the point is an id, or a sound vector with or without a text.
absl::Status CheckPoint(const store::Schema& schema, const v1::Point& point,
                        const Place& place, PointUse use = PointUse::kMeasure);

absl::Status NoSuchItem(const store::Schema& schema, std::string_view id,
                        const Place& place);

// InvalidArgument unless `list` has from 1 to `most` entries.
absl::Status CheckCount(const char* list, size_t count, size_t most);

// Items checked and encoded for the store. It views the messages.
struct ItemBatch {
  static absl::StatusOr<ItemBatch> Check(
      const store::Schema& schema,
      const google::protobuf::RepeatedPtrField<v1::Item>& items);

  std::vector<std::string> metadata;
  std::vector<store::ItemRow> rows;
};

inline v1::BaseMetric ToProto(BaseMetric metric) {
  if (metric == BaseMetric::kDot) return v1::DOT;
  return metric == BaseMetric::kCosine ? v1::COSINE : v1::EUCLIDEAN;
}

inline std::span<const float> ValuesOf(const v1::Vector& vector) {
  return {vector.values().data(), static_cast<size_t>(vector.values_size())};
}

}  // namespace nearbound
