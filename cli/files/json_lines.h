// Items and their values as JSON text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "nearbound/v1/items.pb.h"

namespace nearbound {

// One line of JSON Lines, without its end.
std::string ToJsonLine(const v1::Item& item);

// As JSON, in which a double always has a fraction or an exponent.
std::string ToJsonText(const v1::Value& value);

// The text that a JSON string, with its quotes, stands for.
std::optional<std::string> ParseJsonString(std::string_view literal);

}  // namespace nearbound
