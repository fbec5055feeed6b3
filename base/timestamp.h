// The one reading of dates and times, for files, JSON, filters and the store.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace nearbound {

// YYYY-MM-DD, and optionally T or a space, hh:mm[:ss[.fraction]], and Z or an
// offset as in +05, +0530 or +05:30. Without one the time is UTC.
std::optional<absl::Time> ParseTimestamp(std::string_view text);

// The form that is stored: a date alone as it is, and any other as RFC 3339 in
// UTC. Nothing if `text` is no timestamp.
std::optional<std::string> NormalizeTimestamp(std::string_view text);

}  // namespace nearbound
