#include "server/http/json_printer.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "base/status.h"
#include "nearbound/v1/items.pb.h"
#include "server/client_errors.h"

namespace nearbound {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Reflection;
using Json = nlohmann::json;

// All ASCII, so that no control character of any range reaches a terminal.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

// One value of a message: a singular field if `index` is negative.
struct Slot {
  const Message& message;
  const FieldDescriptor& field;
  int index = -1;

  template <typename Single, typename Repeated>
  decltype(auto) Get(Single single, Repeated repeated) const {
    const Reflection& reflection = *message.GetReflection();
    return index < 0 ? (reflection.*single)(message, &field)
                     : (reflection.*repeated)(message, &field, index);
  }

  const Message& GetMessage() const {
    const Reflection& reflection = *message.GetReflection();
    return index < 0 ? reflection.GetMessage(message, &field)
                     : reflection.GetRepeatedMessage(message, &field, index);
  }
};

class Printer {
 public:
  explicit Printer(absl::FunctionRef<absl::Status(size_t)> reserve)
      : reserve_(reserve) {}

  absl::StatusOr<std::string> Line(const Message& message) && {
    Object(message);
    text_ += '\n';
    RETURN_IF_ERROR(refusal_);
    return std::move(text_);
  }

 private:
  // Whether the text may grow by `bytes`, and by a little more than that.
  bool HasRoom(size_t bytes = 0) {
    if (const size_t size = text_.size() + bytes;
        size > reserved_ && refusal_.ok()) {
      // A string that moves to a larger buffer is held twice for that moment.
      reserved_ = size + size / 8;
      const bool moves = reserved_ > text_.capacity();
      refusal_ = reserve_(reserved_ + (moves ? text_.size() : 0));
      if (refusal_.ok() && moves) {
        text_.reserve(8 *
                      reserved_);  // Pages cost nothing until they are used.
        refusal_ = reserve_(reserved_);
      }
    }
    return refusal_.ok();
  }

  void Object(const Message& message) {
    const auto& type = *message.GetDescriptor();
    if (&type == v1::Vector::descriptor())
      return Entries(message, *type.field(0));
    if (&type == v1::Value::descriptor()) {
      return MetadataValue(static_cast<const v1::Value&>(message));
    }
    const Reflection& reflection = *message.GetReflection();
    text_ += '{';
    for (int i = 0; i < type.field_count(); ++i) {
      const FieldDescriptor& field = *type.field(i);
      if (field.has_presence() && !reflection.HasField(message, &field))
        continue;
      text_.append("\"").append(field.name()).append("\":");
      field.is_repeated() ? Entries(message, field) : Value({message, field});
      text_ += ',';
    }
    Close('}');
  }

  // The API's maps all have strings for keys.
  void Entries(const Message& message, const FieldDescriptor& field) {
    const int count = message.GetReflection()->FieldSize(message, &field);
    text_ += field.is_map() ? '{' : '[';
    for (int i = 0; i < count && HasRoom(); ++i) {
      if (const Slot slot = {message, field, i}; field.is_map()) {
        Value({slot.GetMessage(), *field.message_type()->map_key()});
        text_ += ':';
        Value({slot.GetMessage(), *field.message_type()->map_value()});
      } else {
        Value(slot);
      }
      text_ += ',';
    }
    Close(field.is_map() ? '}' : ']');
  }

  void Value(const Slot& slot) {
    using R = Reflection;
    switch (slot.field.cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT32:
        return Number(slot.Get(&R::GetInt32, &R::GetRepeatedInt32));
      case FieldDescriptor::CPPTYPE_UINT32:
        return Number(slot.Get(&R::GetUInt32, &R::GetRepeatedUInt32));
      case FieldDescriptor::CPPTYPE_INT64:
        return Text(
            std::to_string(slot.Get(&R::GetInt64, &R::GetRepeatedInt64)));
      case FieldDescriptor::CPPTYPE_UINT64:
        return Text(
            std::to_string(slot.Get(&R::GetUInt64, &R::GetRepeatedUInt64)));
      case FieldDescriptor::CPPTYPE_FLOAT:
        return Number(slot.Get(&R::GetFloat, &R::GetRepeatedFloat));
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return Number(slot.Get(&R::GetDouble, &R::GetRepeatedDouble));
      case FieldDescriptor::CPPTYPE_BOOL:
        return Bool(slot.Get(&R::GetBool, &R::GetRepeatedBool));
      case FieldDescriptor::CPPTYPE_ENUM: {
        const int number = slot.Get(&R::GetEnumValue, &R::GetRepeatedEnumValue);
        const auto* known = slot.field.enum_type()->FindValueByNumber(number);
        return known != nullptr ? Text(known->name()) : Number(number);
      }
      case FieldDescriptor::CPPTYPE_STRING: {
        const std::string value =
            slot.Get(&R::GetString, &R::GetRepeatedString);
        return slot.field.type() == FieldDescriptor::TYPE_BYTES
                   ? Plain(absl::Base64Escape(value))
                   : Text(value);
      }
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return Object(slot.GetMessage());
    }
  }

  void MetadataValue(const v1::Value& value) {
    switch (value.kind_case()) {
      case v1::Value::kStringValue:
        return Text(value.string_value());
      case v1::Value::kTimestampValue:
        return Text(value.timestamp_value());
      case v1::Value::kIntValue:
        return Number(value.int_value());
      case v1::Value::kDoubleValue: {
        const size_t begin = text_.size();
        Number(value.double_value());
        // Otherwise it would read back as an integer.
        if (text_.find_first_not_of("-0123456789", begin) ==
            std::string::npos) {
          text_ += ".0";
        }
        return;
      }
      case v1::Value::kBoolValue:
        return Bool(value.bool_value());
      case v1::Value::kListValue:
        return List(value.list_value().values(), &Printer::Text);
      case v1::Value::kIntListValue:
        return List(value.int_list_value().values(), &Printer::Number<int64_t>);
      case v1::Value::KIND_NOT_SET:
        text_ += "null";
    }
  }

  template <typename Values, typename Print>
  void List(const Values& values, Print print) {
    text_ += '[';
    for (int i = 0; i < values.size() && HasRoom(); ++i) {
      (this->*print)(values[i]);
      text_ += ',';
    }
    Close(']');
  }

  void Bool(bool value) { text_ += value ? "true" : "false"; }

  // In the fewest digits that read back as the same value.
  template <typename T>
  void Number(T value) {
    if (std::isnan(value)) return Plain("NaN");
    if (std::isinf(value)) return Plain(value > 0 ? "Infinity" : "-Infinity");
    char digits[32];
    char* end = std::to_chars(digits, std::end(digits), value).ptr;
    if constexpr (std::is_floating_point_v<T>) {
      // Some readers refuse a whole number that passes 64 bits.
      if (std::abs(value) >= 1e18) {
        end = std::to_chars(digits, std::end(digits), value,
                            std::chars_format::scientific)
                  .ptr;
      }
    }
    text_.append(digits, end);
  }

  void Text(std::string_view value) {
    const auto plain = [](char c) {
      return c >= ' ' && c <= '~' && c != '"' && c != '\\';
    };
    if (std::ranges::all_of(value, plain)) return Plain(value);
    text_ += Dump(value);
  }

  void Plain(std::string_view value) {
    if (!HasRoom(value.size())) return;
    text_.append("\"").append(value).append("\"");
  }

  // In place of the last entry's comma.
  void Close(char bracket) {
    if (text_.back() == ',') text_.pop_back();
    text_ += bracket;
  }

  const absl::FunctionRef<absl::Status(size_t)> reserve_;
  size_t reserved_ = 16 << 10;  // A short text is not worth asking for.
  absl::Status refusal_;
  std::string text_;
};

}  // namespace

std::string JsonLine(const Message& message) {
  return *JsonLine(message, [](size_t) { return absl::OkStatus(); });
}

absl::StatusOr<std::string> JsonLine(
    const Message& message, absl::FunctionRef<absl::Status(size_t)> reserve) {
  return Printer(reserve).Line(message);
}

std::string ErrorLine(const absl::Status& status) {
  Json json;
  json["error"]["code"] = absl::StatusCodeToString(status.code());
  json["error"]["message"] = ClientMessage(status);
  return Dump(json) + '\n';
}

}  // namespace nearbound
