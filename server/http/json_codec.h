// Messages and errors as JSON text.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "server/api.h"

namespace nearbound {

// Reads protobuf's JSON form, strictly: an unknown or repeated field, a null in
// a list, or a list where none belongs is InvalidArgument, naming its place.
absl::Status ParseJson(const std::string& json, Message& message);

// One line, with the proto's field names and with zero values.
absl::StatusOr<std::string> JsonLine(const Message& message);

// One line: {"error": {"code": "NOT_FOUND", "message": "..."}}.
std::string ErrorLine(const absl::Status& status);

}  // namespace nearbound
