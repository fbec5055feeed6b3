#include "server/store/records.h"

#include <charconv>
#include <cmath>
#include <cstring>

#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/timestamp.h"
#include "server/store/metadata.h"

namespace nearbound {
namespace {

MetadataValue FromProto(const v1::Value& value) {
  switch (value.kind_case()) {
    case v1::Value::kIntValue:
      return int64_t{value.int_value()};
    case v1::Value::kDoubleValue:
      return value.double_value();
    case v1::Value::kBoolValue:
      return value.bool_value();
    case v1::Value::kListValue:
      return std::vector<std::string>(value.list_value().values().begin(),
                                      value.list_value().values().end());
    case v1::Value::kIntListValue:
      return std::vector<int64_t>(value.int_list_value().values().begin(),
                                  value.int_list_value().values().end());
    case v1::Value::kTimestampValue:
      return ParseTimestamp(value.timestamp_value()).value_or(absl::Time());
    default:
      return value.string_value();
  }
}

}  // namespace

void AppendVector(std::string_view bytes, std::vector<float>& floats) {
  const size_t count = bytes.size() / sizeof(float);
  if (count == 0) return;
  floats.resize(floats.size() + count);
  std::memcpy(&floats[floats.size() - count], bytes.data(),
              count * sizeof(float));
}

void CopyVector(std::string_view bytes,
                google::protobuf::RepeatedField<float>& floats) {
  const size_t count = bytes.size() / sizeof(float);
  floats.Clear();
  if (count == 0) return;
  floats.Reserve(count);
  std::memcpy(floats.AddNAlreadyReserved(count), bytes.data(),
              count * sizeof(float));
}

absl::Status Decode(std::string_view bytes,
                    google::protobuf::MessageLite& message) {
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::OkStatus();
  }
  return Error(absl::StatusCode::kDataLoss,
               "a stored %s is damaged. Restore a backup.",
               std::string(message.GetTypeName()));
}

std::string EncodeMetadata(const ValueMap& values) {
  if (values.empty()) return "";
  v1::Item holder;
  *holder.mutable_metadata() = values;
  return holder.SerializeAsString();
}

Metadata MetadataOf(const ValueMap& values) {
  Metadata metadata;
  metadata.reserve(values.size());
  for (const auto& [name, value] : values)
    metadata.emplace_back(name, FromProto(value));
  return metadata;
}

absl::StatusOr<Metadata> DecodeMetadata(std::string_view bytes) {
  if (bytes.empty()) return Metadata();
  v1::Item holder;
  RETURN_IF_ERROR(Decode(bytes, holder));
  return MetadataOf(holder.metadata());
}

absl::Status DecodeItem(const store::ItemRow& row, v1::Item& item) {
  RETURN_IF_ERROR(Decode(row.metadata, item));
  item.set_id(std::string(row.id));
  CopyVector(row.vector, *item.mutable_vector());
  return absl::OkStatus();
}

absl::StatusOr<std::optional<std::string>> DecodeLabel(
    std::string_view metadata, const std::string& field) {
  v1::Item holder;
  RETURN_IF_ERROR(Decode(metadata, holder));
  const auto found = holder.metadata().find(field);
  if (found == holder.metadata().end()) return std::nullopt;
  return LabelOf(found->second);
}

std::optional<std::string> LabelOf(const v1::Value& value) {
  switch (value.kind_case()) {
    case v1::Value::kStringValue:
      return value.string_value();
    case v1::Value::kIntValue:
      return std::to_string(value.int_value());
    case v1::Value::kBoolValue:
      return value.bool_value() ? "true" : "false";
    case v1::Value::kTimestampValue:
      return value.timestamp_value();
    case v1::Value::kDoubleValue: {
      if (const double real = value.double_value();
          std::abs(real) < 0x1p63 && real == std::trunc(real)) {
        return std::to_string(static_cast<int64_t>(real));
      }
      char text[32];
      return std::string(
          text, std::to_chars(text, std::end(text), value.double_value()).ptr);
    }
    default:
      return std::nullopt;
  }
}

std::string LabelOf(const std::string& text, FieldTypes types_of_field) {
  if (types_of_field.Has(FieldType::kText)) return text;
  v1::Value value;
  if (int64_t integer = 0; absl::SimpleAtoi(text, &integer)) {
    value.set_int_value(integer);
  } else if (double real = 0; absl::SimpleAtod(text, &real)) {
    value.set_double_value(real);
  }
  return LabelOf(value).value_or(NormalizeTimestamp(text).value_or(text));
}

std::string FormatTime(int64_t millis) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMillis(millis),
                          absl::UTCTimeZone());
}

}  // namespace nearbound
