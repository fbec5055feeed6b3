#include "cli/files/cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"

namespace nearbound {
namespace {

bool IsDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

// Leading apostrophes are looked past, so that guarding can be undone.
bool NeedsGuard(std::string_view text) {
  const size_t first = text.find_first_not_of("' ");
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r\n").find(text[first]) !=
             std::string_view::npos &&
         !(text[0] == '-' && IsDigits(text.substr(1)));
}

template <typename Number>
std::string Shortest(Number value) {
  std::array<char, 32> text;
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

}  // namespace

std::string_view Trimmed(std::string_view cell) {
  const absl::string_view trimmed =
      absl::StripAsciiWhitespace({cell.data(), cell.size()});
  return {trimmed.data(), trimmed.size()};
}

std::string KeyOf(std::string_view name) {
  std::string key = absl::AsciiStrToLower(std::string(Trimmed(name)));
  std::ranges::replace(key, ' ', '_');
  return key;
}

bool IsAnyOf(std::string_view key, std::initializer_list<const char*> keys) {
  return std::ranges::find(keys, key) != keys.end();
}

int FindName(const std::vector<std::string>& names, std::string_view name) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    if (std::ranges::count(names, KeyOf(name), KeyOf) != 1) return -1;
    found = std::ranges::find(names, KeyOf(name), KeyOf);
  }
  return static_cast<int>(found - names.begin());
}

bool NamesLabels(std::string_view name) {
  return IsAnyOf(KeyOf(name),
                 {"label", "labels", "class", "category", "target"});
}

bool MeansMissing(std::string_view cell) {
  cell = Trimmed(cell);
  if (cell.empty()) return true;
  return cell.size() <= 4 && !absl::ascii_isdigit(cell.back()) &&
         IsAnyOf(KeyOf(cell), {"na", "n/a", "#n/a", "<na>", "nan", "nat",
                               "null", "none", "\\n"});
}

std::string Quoted(std::string_view cell) {
  size_t length = std::min<size_t>(cell.size(), 60);
  while (length < cell.size() && (cell[length] & 0xc0) == 0x80) ++length;
  return absl::StrFormat("\"%s%s\"", cell.substr(0, length),
                         length < cell.size() ? "..." : "");
}

std::optional<double> ParseNumber(std::string_view cell, char decimal_mark) {
  if (decimal_mark != '.') {
    if (cell.find('.') != std::string_view::npos) return std::nullopt;
    std::string pointed(cell);
    std::ranges::replace(pointed, decimal_mark, '.');
    return ParseNumber(pointed);
  }
  cell = Trimmed(cell);
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  const char* end = cell.data() + cell.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(cell.data(), end, value);
  if (error == std::errc::invalid_argument || stop != end) return std::nullopt;
  // Out of range, strtod gives infinity or zero where from_chars gives nothing.
  return error == std::errc() ? value
                              : std::strtod(std::string(cell).c_str(), nullptr);
}

bool LooksNumeric(std::string_view cell) {
  if (ParseNumber(cell) || ParseNumber(cell, ',')) return true;
  std::string bare(cell);
  for (const char* decoration : {",", ".", "'", " ", "\u00a0", "\u202f", "(",
                                 ")", "%", "$", "€", "£", "\u2212"}) {
    absl::StrReplaceAll({{decoration, ""}}, &bare);
  }
  if (bare.ends_with('-')) bare.pop_back();
  return IsDigits(std::string_view(bare).substr(bare.starts_with('-') ? 1 : 0));
}

bool MayBeGrouped(std::string_view number, char mark) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const size_t position = number.find(mark);
  return position <= 3 && number.size() == position + 4 && number[0] != '0';
}

std::optional<int64_t> ParseInteger(std::string_view cell) {
  const char* end = cell.data() + cell.size();
  int64_t value = 0;
  const auto [stop, error] = std::from_chars(cell.data(), end, value);
  if (error != std::errc() || stop != end || cell.starts_with("-0") ||
      IsZeroPadded(cell)) {
    return std::nullopt;
  }
  return value;
}

bool IsZeroPadded(std::string_view cell) {
  return cell.size() > 1 && cell[0] == '0' && IsDigits(cell);
}

absl::StatusOr<std::vector<double>> ParseVector(std::string_view cell) {
  cell = Trimmed(cell);
  for (const std::string_view brackets : {"[]", "()", "{}"}) {
    if (cell.starts_with(brackets[0]) && cell.ends_with(brackets[1])) {
      cell = cell.substr(1, cell.size() - 2);
    }
  }
  if (cell.find("...") != std::string_view::npos) {
    return InvalidArgument(
        "the vector was cut short with \"...\", as NumPy prints a long array; "
        "convert each array with tolist() before saving");
  }
  // NumPy prints a vector with spaces and line breaks alone.
  const bool commas = cell.find(',') != std::string_view::npos;
  std::vector<double> values;
  for (size_t begin = 0; begin <= cell.size();) {
    const std::string_view rest = cell.substr(begin);
    const std::string_view text =
        rest.substr(0, commas ? rest.find(',') : rest.find_first_of(" \t\r\n"));
    begin += text.size() + 1;
    if (text.empty() && !commas) continue;
    const std::optional<double> value = ParseNumber(text);
    if (!value) {
      return InvalidArgument(
          "the vector holds %s at position %d, which is not a number; write it "
          "like [0.5,-1,2]",
          Quoted(text), values.size());
    }
    values.push_back(*value);
  }
  return values;
}

std::string VectorText(absl::Span<const float> vector) {
  const auto append = [](std::string* list, float value) {
    list->append(Shortest(value));
  };
  return vector.empty() ? "" : "[" + absl::StrJoin(vector, ",", append) + "]";
}

std::optional<bool> ParseLabel(std::string_view cell) {
  const std::string key = KeyOf(cell);
  if (IsAnyOf(key, {"yes", "y", "true", "t", "similar"})) return true;
  if (IsAnyOf(key, {"no", "n", "false", "f", "dissimilar", "-1", "-1.0"})) {
    return false;
  }
  for (const char mark : {'.', ','}) {
    const std::optional<double> number = ParseNumber(key, mark);
    if (number == 0.0 || number == 1.0) return number == 1.0;
  }
  return std::nullopt;
}

absl::Status CheckIdCell(Cell id) {
  constexpr size_t kMaxIdBytes = 256;
  if (id.form == Cell::kLiteral &&
      id.text.find_first_not_of("-0123456789") != id.text.npos) {
    return InvalidArgument("the id %s must be a string or a whole number",
                           Quoted(id.text));
  }
  if (id.text.empty() || id.text.size() > kMaxIdBytes) {
    return InvalidArgument("the id has %d bytes, but it must have from 1 to %d",
                           id.text.size(), kMaxIdBytes);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<int>> ParseModelVersion(std::string_view cell) {
  if (MeansMissing(cell)) return std::nullopt;
  const double version = ParseNumber(cell).value_or(-1);
  if (!(version >= 0 && version < 1e9) || version != std::floor(version)) {
    return InvalidArgument("the model_version %s is not a model's number",
                           Quoted(cell));
  }
  return static_cast<int>(version);
}

std::string ShortestText(float value) { return Shortest(value); }
std::string ShortestText(double value) { return Shortest(value); }

std::string Guarded(std::string_view text) {
  return (NeedsGuard(text) ? "'" : "") + std::string(text);
}

std::string_view Unguarded(std::string_view cell) {
  const bool guarded = cell.starts_with('\'') && NeedsGuard(cell.substr(1));
  return cell.substr(guarded ? 1 : 0);
}

}  // namespace nearbound
