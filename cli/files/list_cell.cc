#include "cli/files/list_cell.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "cli/files/cells.h"
#include "cli/files/json_lines.h"
#include "cli/files/text_input.h"

namespace nearbound {
namespace {

// Removes a quoted string from the start of `rest`, and returns its text.
std::optional<std::string> TakeQuoted(std::string_view& rest) {
  size_t end = 1;
  while (end < rest.size() && rest[end] != rest[0]) {
    end += rest[end] == '\\' ? 2 : 1;
  }
  if (end >= rest.size()) return std::nullopt;
  const std::string_view literal = rest.substr(0, end + 1);
  rest.remove_prefix(literal.size());
  std::string text(literal.substr(1, end - 1));
  if (text.find('\\') == std::string::npos) return text;
  if (auto json = ParseJsonString(literal)) return json;
  // Python's escapes are C's, except that \xa0 is a character and not a byte.
  absl::StrReplaceAll({{"\\\\", "\\\\"}, {"\\x", "\\u00"}}, &text);
  if (!absl::CUnescape(text, &text) || !IsUtf8(text)) return std::nullopt;
  return text;
}

}  // namespace

std::optional<std::vector<ListEntry>> SplitList(std::string_view cell) {
  cell = Trimmed(cell);
  const bool braces = cell.starts_with('{') && cell.ends_with('}');
  if (!braces && !(cell.starts_with('[') && cell.ends_with(']'))) {
    return std::nullopt;
  }
  std::string_view rest = Trimmed(cell.substr(1, cell.size() - 2));
  // NumPy puts only spaces between numbers.
  const bool spaced =
      !braces && rest.find_first_not_of("-0123456789 \r\n") == rest.npos;
  std::vector<ListEntry> entries;
  while (!rest.empty()) {
    if (rest[0] == '"' || (rest[0] == '\'' && !braces)) {
      std::optional<std::string> text = TakeQuoted(rest);
      if (!text) return std::nullopt;
      entries.push_back({.text = *std::move(text), .quoted = true});
      rest = Trimmed(rest);
      if (rest.find_first_of(braces ? "," : ",'\"") != 0 && !rest.empty()) {
        return std::nullopt;
      }
    } else {
      const std::string_view text =
          rest.substr(0, rest.find_first_of(spaced ? " \r\n" : ","));
      // PostgreSQL quotes an entry with a space, so {a: 1} is no array.
      if (text.empty() || IsAnyOf(Trimmed(text), {"NULL", "null", "None"}) ||
          text.find_first_of(braces ? "{}\" " : "[]{}\"") != text.npos) {
        return std::nullopt;
      }
      entries.push_back({.text = std::string(Trimmed(text))});
      rest.remove_prefix(text.size());
    }
    if (rest.starts_with(',')) rest.remove_prefix(1);
    rest = Trimmed(rest);
  }
  return entries;
}

}  // namespace nearbound
