#include "server/http/json_parser.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "server/http/json_large_numbers.h"
#include "server/http/json_metadata.h"

namespace nearbound {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Reflection;

// Two bytes can be a value, and each takes over twenty once parsed. 64 MiB of
// real vectors hold fewer than this.
constexpr int kMaxValues = 8'000'000;

std::string FieldNames(const Descriptor& type) {
  std::vector<std::string> names(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) names[i] = type.field(i)->name();
  return absl::StrJoin(names, ", ");
}

std::optional<absl::string_view> AsText(JsonElement json) {
  std::string_view text;
  if (json.get(text) != simdjson::SUCCESS) return std::nullopt;
  return absl::string_view(text.data(), text.size());
}

// Numbers may be quoted, which is the only way to write NaN and Infinity.
template <typename Real>
std::optional<Real> AsReal(JsonElement json) {
  double value = 0;
  if (json.get(value) != simdjson::SUCCESS &&
      !absl::SimpleAtod(AsText(json).value_or(""), &value)) {
    return std::nullopt;
  }
  const Real rounded = value;
  if (std::isinf(rounded) && !std::isinf(value)) return std::nullopt;
  return rounded;
}

template <typename Integer>
std::optional<Integer> AsInteger(JsonElement json) {
  const auto fitted = [](auto value) {
    return std::in_range<Integer>(value) ? std::optional<Integer>(value)
                                         : std::nullopt;
  };
  if (int64_t value = 0; json.get(value) == simdjson::SUCCESS)
    return fitted(value);
  if (uint64_t value = 0; json.get(value) == simdjson::SUCCESS)
    return fitted(value);
  if (Integer value = 0; absl::SimpleAtoi(AsText(json).value_or(""), &value))
    return value;
  // Such as 10.0, as far as a double holds whole numbers exactly.
  const double value = AsReal<double>(json).value_or(0.5);
  if (value != std::trunc(value) || std::abs(value) >= 0x1p53)
    return std::nullopt;
  return fitted(static_cast<int64_t>(value));
}

std::optional<bool> AsBool(JsonElement json) {
  bool value = false;
  return json.get(value) == simdjson::SUCCESS ? std::optional(value)
                                              : std::nullopt;
}

std::optional<int> AsEnum(JsonElement json, const FieldDescriptor& field) {
  const auto* named = field.enum_type()->FindValueByName(
      std::string(AsText(json).value_or("")));
  return named != nullptr ? named->number() : AsInteger<int32_t>(json);
}

std::optional<std::string> AsString(JsonElement json,
                                    const FieldDescriptor& field) {
  const auto text = AsText(json);
  if (!text) return std::nullopt;
  if (field.type() != FieldDescriptor::TYPE_BYTES) return std::string(*text);
  std::string bytes;
  if (absl::Base64Unescape(*text, &bytes) ||
      absl::WebSafeBase64Unescape(*text, &bytes)) {
    return bytes;
  }
  return std::nullopt;
}

// Sets a singular field, or adds to a repeated one. False if `json` is unfit.
bool StoreScalar(JsonElement json, Message& message,
                 const FieldDescriptor& field) {
  using R = Reflection;
  const R& reflection = *message.GetReflection();
  const auto store =
      [&]<typename T>(std::optional<T> value,
                      void (R::*set)(Message*, const FieldDescriptor*, T) const,
                      void (R::*add)(Message*, const FieldDescriptor*, T)
                          const) {
        if (!value) return false;
        (reflection.*(field.is_repeated() ? add : set))(&message, &field,
                                                        *std::move(value));
        return true;
      };
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return store(AsInteger<int32_t>(json), &R::SetInt32, &R::AddInt32);
    case FieldDescriptor::CPPTYPE_UINT32:
      return store(AsInteger<uint32_t>(json), &R::SetUInt32, &R::AddUInt32);
    case FieldDescriptor::CPPTYPE_INT64:
      return store(AsInteger<int64_t>(json), &R::SetInt64, &R::AddInt64);
    case FieldDescriptor::CPPTYPE_UINT64:
      return store(AsInteger<uint64_t>(json), &R::SetUInt64, &R::AddUInt64);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return store(AsReal<float>(json), &R::SetFloat, &R::AddFloat);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return store(AsReal<double>(json), &R::SetDouble, &R::AddDouble);
    case FieldDescriptor::CPPTYPE_BOOL:
      return store(AsBool(json), &R::SetBool, &R::AddBool);
    case FieldDescriptor::CPPTYPE_ENUM:
      return store(AsEnum(json, field), &R::SetEnumValue, &R::AddEnumValue);
    default:
      return store(AsString(json, field), &R::SetString, &R::AddString);
  }
}

std::string DescribeScalar(const FieldDescriptor& field) {
  if (const auto* type = field.enum_type()) {
    std::vector<std::string> names(type->value_count());
    for (int i = 0; i < names.size(); ++i) names[i] = type->value(i)->name();
    return "one of " + absl::StrJoin(names, ", ");
  }
  if (field.type() == FieldDescriptor::TYPE_BYTES) return "base64 text";
  return absl::StrFormat("a single %s", field.type_name());
}

// Fills a message and all that it holds from one document.
class Reader {
 public:
  explicit Reader(size_t request_bytes)
      : prefix_allowance_(request_bytes + (1 << 20)) {}

  absl::Status ReadMessage(JsonElement json, Message& message,
                           const JsonPlace& place) {
    const Descriptor& type = *message.GetDescriptor();
    if (&type == v1::Vector::descriptor()) {
      if (json.is_object()) {
        return place.Refuse(
            "must be a plain list, as in [1, 2], and not the old form "
            "{\"values\": [1, 2]}");
      }
      return ReadList(json, message, *type.field(0), place);
    }
    if (&type == v1::Value::descriptor()) {
      return ReadMetadataValue(json, place, static_cast<v1::Value&>(message));
    }
    simdjson::dom::object object;
    if (json.get(object) != simdjson::SUCCESS) {
      return place.Expected(
          json, "an object, in { }, whose fields can be " + FieldNames(type));
    }
    std::vector<bool> seen(type.field_count());
    for (const auto [key, value] : object) {
      const JsonPlace inner = {&place, key};
      const std::string name(key);
      const FieldDescriptor* field = type.FindFieldByName(name);
      if (field == nullptr) field = type.FindFieldByCamelcaseName(name);
      if (field == nullptr) {
        return inner.Refuse("is not a field; the fields here are " +
                            FieldNames(type));
      }
      if (seen[field->index()]) return inner.Refuse("is given twice");
      seen[field->index()] = true;
      RETURN_IF_ERROR(ReadField(value, message, *field, inner));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ReadField(JsonElement json, Message& message,
                         const FieldDescriptor& field, const JsonPlace& place) {
    if (json.is_null()) return absl::OkStatus();
    if (field.is_map()) return ReadMetadata(json, message, field, place);
    if (const auto* choice = field.real_containing_oneof()) {
      if (const auto* rival = message.GetReflection()->GetOneofFieldDescriptor(
              message, choice)) {
        return place.Refuse(
            absl::StrFormat("cannot be given beside %s", rival->name()));
      }
    }
    return field.is_repeated() ? ReadList(json, message, field, place)
                               : ReadValue(json, message, field, place);
  }

  absl::Status ReadList(JsonElement json, Message& message,
                        const FieldDescriptor& field, const JsonPlace& place) {
    simdjson::dom::array list;
    if (json.get(list) != simdjson::SUCCESS)
      return place.Expected(json, "a list, in [ ]");
    for (int index = 0; const JsonElement value : list) {
      RETURN_IF_ERROR(ReadValue(value, message, field, {&place, {}, index++}));
    }
    return absl::OkStatus();
  }

  absl::Status ReadValue(JsonElement json, Message& message,
                         const FieldDescriptor& field, const JsonPlace& place) {
    if (field.cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) {
      if (StoreScalar(json, message, field)) return absl::OkStatus();
      return place.Expected(json, DescribeScalar(field));
    }
    const Reflection& reflection = *message.GetReflection();
    return ReadMessage(json,
                       field.is_repeated()
                           ? *reflection.AddMessage(&message, &field)
                           : *reflection.MutableMessage(&message, &field),
                       place);
  }

  // The API's maps are all from names to Values. A null says that the item has
  // no such field, so in an update it joins `unset`.
  absl::Status ReadMetadata(JsonElement json, Message& message,
                            const FieldDescriptor& field,
                            const JsonPlace& place) {
    simdjson::dom::object object;
    if (json.get(object) != simdjson::SUCCESS)
      return place.Expected(json, "an object, in { }");
    const Reflection& reflection = *message.GetReflection();
    const Descriptor& entry_type = *field.message_type();
    absl::flat_hash_set<std::string> seen;
    const auto add = [&](const std::string& name, JsonElement value,
                         const JsonPlace& inner) {
      if (!seen.insert(name).second) return inner.Refuse("is given twice");
      if (value.is_null()) {
        const auto* unset = message.GetDescriptor()->FindFieldByName("unset");
        if (unset != nullptr) reflection.AddString(&message, unset, name);
        return absl::OkStatus();
      }
      Message& entry = *reflection.AddMessage(&message, &field);
      entry.GetReflection()->SetString(&entry, entry_type.map_key(), name);
      return ReadValue(value, entry, *entry_type.map_value(), inner);
    };
    return ForEachMetadataField(object, place, prefix_allowance_, add);
  }

  size_t prefix_allowance_;
};

// simdjson says what is wrong, but not where.
std::string Diagnose(std::string_view json, simdjson::error_code error) try {
  std::ignore = nlohmann::json::parse(json, [](auto&&...) { return false; });
  return simdjson::error_message(error);
} catch (const nlohmann::json::exception& exception) {
  const std::string_view what = exception.what();  // "[its name] the reason"
  return Shortened(what.substr(what.find(' ') + 1), 300);
}

size_t CountValues(std::string_view json) {
  return std::ranges::count_if(
      json, [](char c) { return c == ',' || c == '[' || c == '{'; });
}

}  // namespace

size_t JsonScratchBytes(std::string_view json) {
  // simdjson copies the text and then its strings, and indexes each value.
  constexpr size_t kBytesPerValue = 32;
  return 2 * json.size() +
         kBytesPerValue * std::min<size_t>(CountValues(json), kMaxValues);
}

absl::Status ParseJson(std::string_view json, Message& message) {
  if (json.size() > kMaxValues && CountValues(json) > kMaxValues) {
    return InvalidArgument(
        "a JSON request may hold %d values, counted by its commas and opening "
        "brackets. Send smaller batches.",
        kMaxValues);
  }
  if (json.starts_with("\xEF\xBB\xBF")) json.remove_prefix(3);
  simdjson::dom::parser parser;
  JsonElement root;
  auto error = parser.parse(json.data(), json.size()).get(root);
  if (error == simdjson::NUMBER_ERROR) {
    parser = simdjson::dom::parser();  // Frees its copy of the text.
    ASSIGN_OR_RETURN(const std::string marked, MarkLargeNumbers(json));
    error = parser.parse(marked).get(root);
  }
  if (error != simdjson::SUCCESS) {
    return InvalidArgument("the request is not valid JSON: %s.",
                           Diagnose(json, error));
  }
  return Reader(json.size()).ReadMessage(root, message, {});
}

}  // namespace nearbound
