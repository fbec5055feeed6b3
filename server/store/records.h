// Translates between stored rows and the types that the rest of the server
// uses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/hash.h"
#include "base/metadata.h"
#include "nearbound/v1/items.pb.h"
#include "server/store/items.h"

namespace nearbound {

template <typename Floats>
std::string_view VectorBytes(const Floats& floats) {
  return AsBytes(std::span<const float>(floats.data(), floats.size()));
}

void AppendVector(std::string_view bytes, std::vector<float>& floats);
void CopyVector(std::string_view bytes,
                google::protobuf::RepeatedField<float>& floats);

// DataLoss if `bytes` does not encode such a message.
absl::Status Decode(std::string_view bytes,
                    google::protobuf::MessageLite& message);

using ValueMap = google::protobuf::Map<std::string, v1::Value>;

Metadata MetadataOf(const ValueMap& values);
std::string EncodeMetadata(const ValueMap& values);
absl::Status DecodeItem(const store::ItemRow& row, v1::Item& item);

// The text of a value that is used as a class label, which is the same for
// equal numbers. A list is no label.
std::optional<std::string> LabelOf(const v1::Value& value);
// The same for a label as a user has spelled it, such as "1.0".
std::string LabelOf(const std::string& text, FieldTypes types_of_field);
absl::StatusOr<std::optional<std::string>> DecodeLabel(
    std::string_view metadata, const std::string& field);

// RFC 3339, from milliseconds since 1970.
std::string FormatTime(int64_t millis);

}  // namespace nearbound
