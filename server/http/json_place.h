#pragma once

#include <simdjson.h>

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace nearbound {

using JsonElement = simdjson::dom::element;

// Errors quote the request, which can be one token of 64 MiB.
std::string Shortened(std::string_view text, size_t limit = 64);

// Where a value lies in a request, and the errors that name it. Places are
// chained on the stack, so they cost nothing until one is refused.
struct JsonPlace {
  std::string ToString() const;

  // "items[1].id" and then `reason`.
  absl::Status Refuse(std::string_view reason) const;
  absl::Status Expected(JsonElement found, const std::string& wanted) const;

  const JsonPlace* parent = nullptr;
  std::string_view key;
  int index = -1;
};

}  // namespace nearbound
