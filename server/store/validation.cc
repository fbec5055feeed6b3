#include "server/store/validation.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "base/status.h"
#include "base/timestamp.h"
#include "server/store/text.h"

namespace nearbound {
namespace {

constexpr size_t kMaxNameBytes = 128;
constexpr size_t kMaxMetadataBytes = 64 << 10;

BaseMetric FromProto(v1::BaseMetric metric) {
  if (metric == v1::DOT) return BaseMetric::kDot;
  return metric == v1::COSINE ? BaseMetric::kCosine : BaseMetric::kEuclidean;
}

}  // namespace

std::string Place::ToString() const {
  std::string text =
      index == kWhole ? list : absl::StrFormat("%s[%d]%s", list, index, member);
  if (!id.empty()) absl::StrAppendFormat(&text, " (id \"%s\")", id);
  return text;
}

absl::Status CheckMetadataSize(std::string_view encoded, const Place& place) {
  if (encoded.size() <= kMaxMetadataBytes) return absl::OkStatus();
  return InvalidArgument(
      "%s has %d bytes of metadata, but the limit is 64 KiB. Keep large "
      "content elsewhere, and store a reference to it.",
      place.ToString(), encoded.size());
}

absl::Status CheckValues(const ValueMap& values, const Place& place) {
  for (const auto& [name, value] : values) {
    if (name.empty()) {
      return InvalidArgument("%s has a metadata field without a name",
                             place.ToString());
    }
    if (value.kind_case() == v1::Value::KIND_NOT_SET ||
        !std::isfinite(value.double_value())) {
      return InvalidArgument(
          "%s has no value, or one that is not finite, in the metadata field "
          "\"%.200s\". Leave the field out instead.",
          place.ToString(), name);
    }
    if (value.kind_case() == v1::Value::kTimestampValue &&
        !ParseTimestamp(value.timestamp_value())) {
      return InvalidArgument(
          "%s has the timestamp \"%.60s\" in the field \"%.200s\". Write it as "
          "2024-03-01 or 2024-03-01T12:00:00Z.",
          place.ToString(), value.timestamp_value(), name);
    }
  }
  return absl::OkStatus();
}

absl::Status AdmitVectorColumns(
    store::Connection& db, store::Head& head,
    const google::protobuf::RepeatedPtrField<std::string>& names) {
  if (names.empty()) return absl::OkStatus();
  const absl::flat_hash_set<std::string_view> distinct(names.begin(),
                                                       names.end());
  if (names.size() != head.dimension || distinct.size() != names.size() ||
      std::ranges::any_of(names, [](const std::string& name) {
        return name.empty() || name.size() > kMaxNameBytes;
      })) {
    return InvalidArgument(
        "vector_columns must be %d different names, one for each dimension, of "
        "1 to %d bytes",
        head.dimension, kMaxNameBytes);
  }
  v1::Collection holder;
  if (head.vector_columns.empty()) {
    *holder.mutable_vector_columns() = names;
    return store::SaveVectorColumns(db, head, holder.SerializeAsString());
  }
  RETURN_IF_ERROR(Decode(head.vector_columns, holder));
  const auto [given, known] =
      std::ranges::mismatch(names, holder.vector_columns());
  if (given == names.end()) return absl::OkStatus();
  return FailedPrecondition(
      "vector_columns[%d] is \"%s\", but collection \"%s\" has \"%s\" there. "
      "Send the columns that its description lists, in that order.",
      given - names.begin(), *given, head.name, *known);
}

absl::Status CheckName(const std::string& name) {
  if (!name.empty() && name.size() <= kMaxNameBytes &&
      std::ranges::none_of(name, absl::ascii_iscntrl)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "the name of a collection or an alias must have from 1 to %d bytes, and "
      "no control characters",
      kMaxNameBytes);
}

absl::StatusOr<store::Schema> CheckSchema(const std::string& name,
                                          uint32_t dimension,
                                          v1::BaseMetric metric,
                                          const v1::TextSettings& text) {
  RETURN_IF_ERROR(CheckName(name));
  if (dimension < 1 || dimension > kMaxDimension) {
    return InvalidArgument("the dimension is %d, but must be from 1 to %d",
                           dimension, kMaxDimension);
  }
  if (!v1::BaseMetric_IsValid(metric)) {
    return InvalidArgument("metric is %d; choose EUCLIDEAN, COSINE or DOT",
                           metric);
  }
  return store::Schema{.name = name,
                       .dimension = dimension,
                       .metric = FromProto(metric),
                       .text = FromProto(text)};
}

absl::Status CheckId(std::string_view id, const Place& place) {
  if (!id.empty() && id.size() <= kMaxIdBytes) return absl::OkStatus();
  return InvalidArgument("%s has an id of %d bytes; ids have from 1 to %d",
                         place.ToString(), id.size(), kMaxIdBytes);
}

absl::Status CheckVector(const store::Schema& schema,
                         std::span<const float> vector, const Place& place) {
  if (vector.size() != schema.dimension) {
    return InvalidArgument(
        "%s has a vector of %d values, but collection \"%s\" has dimension %d. "
        "Send vectors of that length, or use a collection of dimension %d.",
        place.ToString(), vector.size(), schema.name, schema.dimension,
        vector.size());
  }
  int sound = 0;
  int nonzero = 0;
#pragma omp simd reduction(+ : sound, nonzero)
  for (size_t i = 0; i < vector.size(); ++i) {
    sound += std::abs(vector[i]) <= kMaxMagnitude ? 1 : 0;
    nonzero += vector[i] != 0 ? 1 : 0;
  }
  if (sound < vector.size()) {
    const auto bad = std::ranges::find_if_not(
        vector, [](float value) { return std::abs(value) <= kMaxMagnitude; });
    return InvalidArgument(
        "%s has %s at position %d of its vector. Values must be finite, with a "
        "magnitude of at most 1e15.",
        place.ToString(),
        std::isnan(*bad) ? "NaN" : absl::StrFormat("%g", *bad),
        bad - vector.begin());
  }
  if (nonzero == 0 && schema.metric == BaseMetric::kCosine) {
    return InvalidArgument(
        "%s has a vector of zeros, which has no direction and so no cosine. "
        "Leave it out, or use a Euclidean collection.",
        place.ToString());
  }
  return absl::OkStatus();
}

absl::Status CheckPoint(const store::Schema& schema, const v1::Point& point,
                        const Place& place, PointUse use) {
  if (!point.text().empty()) {
    if (point.has_id())
      return InvalidArgument("%s has both an id and a text; give one of them",
                             place.ToString());
    RETURN_IF_ERROR(CheckText(point.text(), place));
    if (!point.has_vector()) {
      if (use == PointUse::kName) return absl::OkStatus();
      return FailedPrecondition(
          "%s has only a text, but collection \"%s\" has no embedder. Give its "
          "vector too.",
          place.ToString(), schema.name);
    }
  }
  if (point.has_vector()) {
    return CheckVector(schema, ValuesOf(point.vector()), place);
  }
  if (!point.id().empty()) return CheckId(point.id(), place);
  return InvalidArgument(
      "%s has neither an id nor a vector nor a text; give it one",
      place.ToString());
}

absl::Status NoSuchItem(const store::Schema& schema, std::string_view id,
                        const Place& place) {
  return NotFound(
      "%s names the item \"%.256s\", which collection \"%s\" does not have. "
      "Ids are compared byte for byte.",
      place.ToString(), id, schema.name);
}

absl::Status CheckCount(const char* list, size_t count, size_t most) {
  if (count == 0) return InvalidArgument("the request has no %s", list);
  if (count <= most) return absl::OkStatus();
  return InvalidArgument(
      "the request has %d %s, but the limit is %d. Split it into several.",
      count, list, most);
}

absl::StatusOr<ItemBatch> ItemBatch::Check(
    const store::Schema& schema,
    const google::protobuf::RepeatedPtrField<v1::Item>& items) {
  ItemBatch batch;
  batch.metadata.reserve(items.size());  // The rows view these strings.
  batch.rows.reserve(items.size());
  absl::flat_hash_map<std::string_view, size_t> first_with_id(items.size());
  for (const v1::Item& item : items) {
    Place place = {"items", batch.rows.size()};
    RETURN_IF_ERROR(CheckId(item.id(), place));
    place.id = item.id();
    if (const auto [first, is_new] =
            first_with_id.try_emplace(item.id(), place.index);
        !is_new) {
      return InvalidArgument(
          "%s has the same id as items[%d]. Send each id once in a request.",
          place.ToString(), first->second);
    }
    RETURN_IF_ERROR(CheckVector(
        schema, {item.vector().data(), static_cast<size_t>(item.vector_size())},
        place));
    const std::string& metadata =
        batch.metadata.emplace_back(EncodeMetadata(item.metadata()));
    RETURN_IF_ERROR(CheckMetadataSize(metadata, place));
    RETURN_IF_ERROR(CheckValues(item.metadata(), place));
    if (schema.text != nullptr && TextOf(schema, item).empty()) {
      const auto value = item.metadata().find(schema.text->field);
      if (value != item.metadata().end() && !value->second.has_string_value()) {
        return InvalidArgument("%s must have one text in its field \"%s\"",
                               place.ToString(), schema.text->field);
      }
    }
    batch.rows.push_back({item.id(), VectorBytes(item.vector()), metadata});
  }
  return batch;
}

}  // namespace nearbound
