#include "server/http/json_large_numbers.h"

#include <algorithm>
#include <charconv>

#include "base/status.h"
#include "server/http/json_place.h"

namespace nearbound {
namespace {

// Without sign, point, exponent or the zeros at the end.
std::string SignificantDigits(std::string_view number) {
  std::string digits(number.substr(0, number.find('e')));
  std::erase_if(digits, [](char c) { return c == '-' || c == '.'; });
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits;
}

// The string, number or other character that begins `json`.
std::string_view FirstToken(std::string_view json) {
  if (json[0] != '"') {
    return json.substr(
        0, std::max<size_t>(json.find_first_not_of("0123456789+-.eE"), 1));
  }
  size_t end = 1;
  while (end < json.size() && json[end] != '"')
    end += json[end] == '\\' ? 2 : 1;
  return json.substr(0, end + 1);
}

bool IsLargeNumber(std::string_view token) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(token.begin(), token.end(), value);
  return error == std::errc::result_out_of_range && end == token.end();
}

}  // namespace

absl::StatusOr<double> ReadLargeNumber(std::string_view digits) {
  double value = 0;
  if (std::from_chars(digits.begin(), digits.end(), value).ec == std::errc()) {
    // The fixed form of a whole number is exact.
    for (const auto format :
         {std::chars_format::scientific, std::chars_format::fixed}) {
      char text[320];
      char* end = std::to_chars(text, std::end(text), value, format).ptr;
      if (SignificantDigits({text, end}) == SignificantDigits(digits)) {
        return value;
      }
    }
  }
  return InvalidArgument(
      "is %s, which passes a signed 64-bit integer, and which a double would "
      "round; put it in quotes to keep it as text, or add .0 to have it "
      "rounded",
      Shortened(digits));
}

absl::StatusOr<std::string> MarkLargeNumbers(std::string_view json) {
  std::string marked;
  // Two bytes join each number of at least 19.
  marked.reserve(json.size() + json.size() / 9 + simdjson::SIMDJSON_PADDING);
  for (size_t at = 0; at < json.size();) {
    const std::string_view token = FirstToken(json.substr(at));
    marked += token;
    if (IsLargeNumber(token)) {
      if (const auto number = ReadLargeNumber(token); !number.ok()) {
        return InvalidArgument("the number at byte %d of the request %s.", at,
                               number.status().message());
      }
      marked += "e0";
    }
    at += token.size();
  }
  return marked;
}

}  // namespace nearbound
