// What the text of one cell means.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace nearbound {

struct Cell {
  enum Form : char {
    kUntyped,  // As in CSV, where the column decides what the text means.
    kString,   // Written as text.
    kLiteral,  // A number, a bool or a list in JSON.
    kNull,
    kAbsent,  // The row does not mention the column.
  };

  // Whether it gives no value. A string does, even an empty one.
  bool blank() const { return text.empty() && form != kString; }

  std::string_view text;
  Form form = kUntyped;
};

std::string_view Trimmed(std::string_view cell);

// A column's name as it is matched: trimmed, in lower case, with _ for spaces.
std::string KeyOf(std::string_view name);

bool IsAnyOf(std::string_view key, std::initializer_list<const char*> keys);

// The position of `name`, or else of the only one with the same key, or -1.
int FindName(const std::vector<std::string>& names, std::string_view name);

// Whether a column of this name holds classes.
bool NamesLabels(std::string_view name);

// Whether the cell is blank, or NA, null or the like.
bool MeansMissing(std::string_view cell);

// The cell in quotes for a message, shortened if it is long.
std::string Quoted(std::string_view cell);

// A number with `decimal_mark` and no other decoration. NaN and infinity count.
std::optional<double> ParseNumber(std::string_view cell,
                                  char decimal_mark = '.');

// Whether a person would call the cell a number, as they would 1,234.5 or (12).
bool LooksNumeric(std::string_view cell);

// Whether `mark` could be separating thousands, as in 1,234.
bool MayBeGrouped(std::string_view number, char mark);

// Digits as a program prints a 64-bit integer, so not 007, +7 or 7e0.
std::optional<int64_t> ParseInteger(std::string_view cell);

// Whether the cell is digits led by a zero, like 007: a code, not a quantity.
bool IsZeroPadded(std::string_view cell);

// Numbers between commas or spaces, in brackets or not, such as "[1, 2.5]".
absl::StatusOr<std::vector<double>> ParseVector(std::string_view cell);

// As ParseVector reads it, and valid JSON. Empty if `vector` is.
std::string VectorText(absl::Span<const float> vector);

// Reads yes and no in their usual spellings.
std::optional<bool> ParseLabel(std::string_view cell);

// Fails unless an item could have this id. A number in JSON must be whole.
absl::Status CheckIdCell(Cell id);

// Nothing if the cell means missing.
absl::StatusOr<std::optional<int>> ParseModelVersion(std::string_view cell);

// The shortest text that reads back as the same value.
std::string ShortestText(float value);
std::string ShortestText(double value);

// Puts an apostrophe before text that a spreadsheet would run as a formula.
// Unguarded undoes that, for any text.
std::string Guarded(std::string_view text);
std::string_view Unguarded(std::string_view cell);

}  // namespace nearbound
