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

namespace nearbound {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Reflection;
using Element = simdjson::dom::element;

// Two bytes can be a value, and each takes over twenty once parsed. 64 MiB of
// real vectors hold fewer than this.
constexpr int kMaxValues = 8'000'000;

// Errors quote the request, which can be one token of 64 MiB.
std::string Shortened(std::string_view text, size_t limit) {
  return std::string(text.substr(0, limit)) +
         (text.size() > limit ? "..." : "");
}

std::string FieldNames(const Descriptor& type) {
  std::vector<std::string> names(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) names[i] = type.field(i)->name();
  return absl::StrJoin(names, ", ");
}

// Where a value lies in the request.
struct Place {
  const Place* parent = nullptr;
  std::string_view key;
  int index = -1;

  std::string ToString() const {
    if (parent == nullptr) return "the request";
    if (index >= 0) return absl::StrFormat("%s[%d]", parent->ToString(), index);
    return (parent->parent ? parent->ToString() + "." : "") +
           Shortened(key, 64);
  }

  absl::Status Refuse(std::string_view reason) const {
    return InvalidArgument("%s %s.", ToString(), reason);
  }

  absl::Status Expected(Element found, const std::string& wanted) const {
    if (found.is_array() || found.is_object())
      return Refuse("must be " + wanted);
    return Refuse(absl::StrFormat("is %s, but must be %s",
                                  Shortened(simdjson::minify(found), 64),
                                  wanted));
  }
};

std::optional<absl::string_view> AsText(Element json) {
  std::string_view text;
  if (json.get(text) != simdjson::SUCCESS) return std::nullopt;
  return absl::string_view(text.data(), text.size());
}

// Numbers may be quoted, which is the only way to write NaN and Infinity.
template <typename Real>
std::optional<Real> AsReal(Element json) {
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
std::optional<Integer> AsInteger(Element json) {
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

std::optional<bool> AsBool(Element json) {
  bool value = false;
  return json.get(value) == simdjson::SUCCESS ? std::optional(value)
                                              : std::nullopt;
}

std::optional<int> AsEnum(Element json, const FieldDescriptor& field) {
  const auto* named = field.enum_type()->FindValueByName(
      std::string(AsText(json).value_or("")));
  return named != nullptr ? named->number() : AsInteger<int32_t>(json);
}

std::optional<std::string> AsString(Element json,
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
bool StoreScalar(Element json, Message& message, const FieldDescriptor& field) {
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

absl::Status ReadMessage(Element json, Message& message, const Place& place);

absl::Status ReadValue(Element json, Message& message,
                       const FieldDescriptor& field, const Place& place) {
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

// The API's maps all have strings for keys.
absl::Status ReadMap(Element json, Message& message,
                     const FieldDescriptor& field, const Place& place) {
  simdjson::dom::object object;
  if (json.get(object) != simdjson::SUCCESS)
    return place.Expected(json, "an object, in { }");
  absl::flat_hash_set<std::string_view> seen;
  for (const auto [key, value] : object) {
    if (!seen.insert(key).second)
      return Place{&place, key}.Refuse("is given twice");
    Message& entry = *message.GetReflection()->AddMessage(&message, &field);
    entry.GetReflection()->SetString(&entry, field.message_type()->map_key(),
                                     std::string(key));
    RETURN_IF_ERROR(ReadValue(value, entry, *field.message_type()->map_value(),
                              {&place, key}));
  }
  return absl::OkStatus();
}

absl::Status ReadField(Element json, Message& message,
                       const FieldDescriptor& field, const Place& place) {
  if (json.is_null()) return absl::OkStatus();
  if (field.is_map()) return ReadMap(json, message, field, place);
  if (const auto* choice = field.real_containing_oneof()) {
    if (const auto* rival =
            message.GetReflection()->GetOneofFieldDescriptor(message, choice)) {
      return place.Refuse(
          absl::StrFormat("cannot be given beside %s", rival->name()));
    }
  }
  if (!field.is_repeated()) return ReadValue(json, message, field, place);
  simdjson::dom::array list;
  if (json.get(list) != simdjson::SUCCESS)
    return place.Expected(json, "a list, in [ ]");
  for (int index = 0; const Element value : list) {
    RETURN_IF_ERROR(ReadValue(value, message, field, {&place, {}, index++}));
  }
  return absl::OkStatus();
}

absl::Status ReadMessage(Element json, Message& message, const Place& place) {
  const Descriptor& type = *message.GetDescriptor();
  simdjson::dom::object object;
  if (json.get(object) != simdjson::SUCCESS) {
    return place.Expected(
        json, "an object, in { }, whose fields can be " + FieldNames(type));
  }
  std::vector<bool> seen(type.field_count());
  for (const auto [key, value] : object) {
    const Place inner = {&place, key};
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

// simdjson says what is wrong, but not where.
std::string Diagnose(std::string_view json, simdjson::error_code error) try {
  std::ignore = nlohmann::json::parse(json, [](auto&&...) { return false; });
  return error == simdjson::NUMBER_ERROR
             ? "a whole number beyond 64 bits needs an exponent or quotes"
             : simdjson::error_message(error);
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
  Element root;
  if (const auto error = parser.parse(json.data(), json.size()).get(root)) {
    return InvalidArgument("the request is not valid JSON: %s.",
                           Diagnose(json, error));
  }
  return ReadMessage(root, message, {});
}

}  // namespace nearbound
