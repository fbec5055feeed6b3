#include "server/http/json_metadata.h"

#include <google/protobuf/descriptor.h>

#include "base/status.h"
#include "base/timestamp.h"
#include "server/http/json_large_numbers.h"

namespace nearbound {
namespace {

using simdjson::dom::element_type;

constexpr int kMaxDepth = 16;

absl::Status ReadList(simdjson::dom::array list, const JsonPlace& place,
                      v1::Value& value) {
  const bool integers = list.size() > 0 && (*list.begin()).is_int64();
  if (!integers) value.mutable_list_value();
  for (int index = 0; const JsonElement entry : list) {
    if (integers && entry.is_int64()) {
      value.mutable_int_list_value()->add_values(int64_t(entry));
    } else if (!integers && entry.is_string()) {
      value.mutable_list_value()->add_values(
          std::string(std::string_view(entry)));
    } else {
      const char* wanted = index == 0 ? "a string or a 64-bit integer"
                           : integers ? "a 64-bit integer"
                                      : "a string";
      return JsonPlace{&place, {}, index}.Expected(
          entry, absl::StrFormat("%s, as a list in metadata holds either "
                                 "strings or integers",
                                 wanted));
    }
    ++index;
  }
  return absl::OkStatus();
}

absl::Status RefuseTypedForm(simdjson::dom::object object,
                             const JsonPlace& place) {
  const auto& type = *v1::Value::descriptor();
  for (const auto [key, value] : object) {
    const std::string name(key);
    if (type.FindFieldByName(name) == nullptr &&
        type.FindFieldByCamelcaseName(name) == nullptr) {
      continue;
    }
    return place.Refuse(absl::StrFormat(
        "has the old form {\"%s\": ...}; write the value itself, as in "
        "{\"price\": 90, \"brand\": \"acme\", \"tags\": [\"red\"]}",
        name));
  }
  return absl::OkStatus();
}

class Flattener {
 public:
  Flattener(size_t& prefix_allowance, FieldVisitor visit)
      : prefix_allowance_(prefix_allowance), visit_(visit) {}

  absl::Status Walk(simdjson::dom::object fields, const JsonPlace& place,
                    int depth) {
    if (depth > kMaxDepth) {
      return place.Refuse(absl::StrFormat(
          "is nested more than %d deep; send it as a string", kMaxDepth));
    }
    const size_t prefix = name_.size();
    for (const auto [key, value] : fields) {
      const JsonPlace inner = {&place, key};
      if (prefix > prefix_allowance_) {
        return inner.Refuse(
            "makes the dotted names of nested fields larger than the request; "
            "shorten the names, or send smaller batches");
      }
      prefix_allowance_ -= prefix;
      name_.resize(prefix);
      name_ += key;
      if (simdjson::dom::object nested;
          value.get(nested) == simdjson::SUCCESS) {
        RETURN_IF_ERROR(RefuseTypedForm(nested, inner));
        name_ += '.';
        RETURN_IF_ERROR(Walk(nested, inner, depth + 1));
      } else {
        RETURN_IF_ERROR(visit_(name_, value, inner));
      }
    }
    return absl::OkStatus();
  }

 private:
  size_t& prefix_allowance_;
  const FieldVisitor visit_;
  std::string name_;
};

}  // namespace

absl::Status ReadMetadataValue(JsonElement json, const JsonPlace& place,
                               v1::Value& value) {
  switch (json.type()) {
    case element_type::STRING: {
      const auto text = std::string_view(json);
      *(ParseTimestamp(text) ? value.mutable_timestamp_value()
                             : value.mutable_string_value()) = text;
      return absl::OkStatus();
    }
    case element_type::INT64:
      value.set_int_value(int64_t(json));
      return absl::OkStatus();
    case element_type::UINT64: {
      const auto number = ReadLargeNumber(std::to_string(uint64_t(json)));
      if (!number.ok()) {
        return place.Refuse(std::string(number.status().message()));
      }
      value.set_double_value(*number);
      return absl::OkStatus();
    }
    case element_type::DOUBLE:
      value.set_double_value(double(json));
      return absl::OkStatus();
    case element_type::BOOL:
      value.set_bool_value(bool(json));
      return absl::OkStatus();
    case element_type::ARRAY:
      return ReadList(simdjson::dom::array(json), place, value);
    default:
      return place.Expected(json, "a string, a number, a bool or a list");
  }
}

absl::Status ForEachMetadataField(simdjson::dom::object fields,
                                  const JsonPlace& place,
                                  size_t& prefix_allowance,
                                  FieldVisitor visit) {
  return Flattener(prefix_allowance, visit).Walk(fields, place, 0);
}

}  // namespace nearbound
