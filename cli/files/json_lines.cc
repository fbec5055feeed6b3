#include "cli/files/json_lines.h"

#include <nlohmann/json.hpp>

#include "cli/files/cells.h"

namespace nearbound {
namespace {

using Json = nlohmann::json;

template <typename List>
Json ToArray(const List& list) {
  return Json::array_t(list.values().begin(), list.values().end());
}

Json ToJson(const v1::Value& value) {
  if (value.has_int_value()) return value.int_value();
  if (value.has_double_value()) return value.double_value();
  if (value.has_bool_value()) return value.bool_value();
  if (value.has_timestamp_value()) return value.timestamp_value();
  if (value.has_list_value()) return ToArray(value.list_value());
  if (value.has_int_list_value()) return ToArray(value.int_list_value());
  return value.string_value();
}

}  // namespace

std::string ToJsonLine(const v1::Item& item) {
  std::string line = "{\"id\":" + Json(item.id()).dump();
  // The library would widen each float and print seventeen digits.
  if (!item.vector().empty())
    line += ",\"vector\":" + VectorText(item.vector());
  Json metadata;
  for (const auto& [name, value] : item.metadata()) {
    metadata[name] = ToJson(value);
  }
  if (!metadata.is_null()) line += ",\"metadata\":" + metadata.dump();
  return line + "}";
}

std::string ToJsonText(const v1::Value& value) { return ToJson(value).dump(); }

std::optional<std::string> ParseJsonString(std::string_view literal) {
  const Json json = Json::parse(literal, nullptr, /*allow_exceptions=*/false);
  if (!json.is_string()) return std::nullopt;
  return json.get<std::string>();
}

}  // namespace nearbound
