#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "server/api.h"

namespace nearbound {

// Reads protobuf's JSON form, except that a Value is a plain JSON value and a
// Vector a plain list. It is strict: an unknown or repeated field, a null in
// a list, or a list where none belongs is InvalidArgument, naming its place.
// Protobuf's own parser lets those silently move a vector's values, and takes
// ten times as long as a search.
absl::Status ParseJson(std::string_view json, Message& message);

// The most memory that ParseJson takes for `json`, beside the message.
size_t JsonScratchBytes(std::string_view json);

}  // namespace nearbound
