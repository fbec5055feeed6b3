// Whole numbers that pass a signed 64-bit integer. JavaScript writes doubles
// below 1e21 that way, but so does a program that has a 128-bit id.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace nearbound {

// The double that `digits` spell, exactly or in its shortest form. A number
// that a double would round is InvalidArgument, with a message that follows the
// name of its place.
absl::StatusOr<double> ReadLargeNumber(std::string_view digits);

// `json` with an exponent on each such number, without which simdjson refuses
// it, and with room for simdjson's padding.
absl::StatusOr<std::string> MarkLargeNumbers(std::string_view json);

}  // namespace nearbound
