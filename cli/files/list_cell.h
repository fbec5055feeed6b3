#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nearbound {

struct ListEntry {
  std::string text;
  bool quoted = false;
};

// Splits a flat list as JSON, Python, NumPy, DuckDB or PostgreSQL writes it:
// ["a", "b c"], ['a', 'b c'], ['a' 'b c'], [a, b c] or {a,"b c"}. Nothing if
// the cell is none of those, or if an entry is null.
std::optional<std::vector<ListEntry>> SplitList(std::string_view cell);

}  // namespace nearbound
