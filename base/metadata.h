#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace nearbound {

// Doubles are finite.
using MetadataValue =
    std::variant<std::string, int64_t, double, bool, std::vector<std::string>>;

// An item's fields, each name at most once, in any order. A field may have
// another type in another item.
using Metadata = std::vector<std::pair<std::string, MetadataValue>>;

}  // namespace nearbound
