#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/time/time.h"

namespace nearbound {

// Doubles and times are finite.
using MetadataValue =
    std::variant<std::string, int64_t, double, bool, absl::Time,
                 std::vector<std::string>, std::vector<int64_t>>;

// An item's fields, each name at most once, in any order. A field may have
// another type in another item.
using Metadata = std::vector<std::pair<std::string, MetadataValue>>;

// Empty unless the field holds a text.
inline std::string_view TextIn(const Metadata& metadata,
                               std::string_view field) {
  for (const auto& [name, value] : metadata) {
    const auto* const text = std::get_if<std::string>(&value);
    if (text != nullptr && name == field) return *text;
  }
  return {};
}

}  // namespace nearbound
