// Messages and errors as JSON text.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/api.h"

namespace nearbound {

// Protobuf's JSON form on one line, with the proto's field names and with zero
// values, except that a Value is a plain JSON value and a Vector a plain list.
// Protobuf's own printer takes longer than a search.
std::string JsonLine(const Message& message);

// The same, if `reserve` agrees to each size that the text is about to reach.
absl::StatusOr<std::string> JsonLine(
    const Message& message, absl::FunctionRef<absl::Status(size_t)> reserve);

// One line: {"error": {"code": "NOT_FOUND", "message": "..."}}.
std::string ErrorLine(const absl::Status& status);

}  // namespace nearbound
