#include "cli/files/column_type.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "cli/files/cells.h"
#include "cli/files/json_lines.h"

namespace nearbound {
namespace {

using v1::Value;

bool IsNumber(Value::KindCase kind) {
  return kind == Value::kIntValue || kind == Value::kDoubleValue;
}

bool MeansMissing(const std::string& key) {
  return key.empty() || key == "na" || key == "n/a" || key == "#n/a" ||
         key == "nan" || key == "null" || key == "none";
}

// Whether a number is written as programs write fractions: 0.5 or 1e-05, but
// not 007.5, +1.5 or 7e0.
bool IsPlainFraction(std::string_view number, char decimal_mark) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const size_t whole = number.find_first_not_of("0123456789");
  if (whole == 0 || whole == std::string_view::npos ||
      IsZeroPadded(number.substr(0, whole))) {
    return false;
  }
  return number[whole] == decimal_mark ||
         !absl::ascii_isdigit(number[whole + 1]);
}

}  // namespace

Value ColumnType::Parse(std::string_view cell) const {
  // Spaces around a label are part of it.
  const std::string text(labels_ ? cell : Trimmed(cell));
  const std::string lower = absl::AsciiStrToLower(text);
  const std::optional<double> number = ParseNumber(text, decimal_mark_);
  Value value;
  int64_t integer = 0;
  if (absl::SimpleAtoi(text, &integer) && std::to_string(integer) == text) {
    value.set_int_value(integer);
  } else if (number && std::isfinite(*number) && !labels_ &&
             IsPlainFraction(text, decimal_mark_)) {
    value.set_double_value(*number);
  } else if (lower == "true" || lower == "false") {
    value.set_bool_value(lower == "true");
  } else if (!text.starts_with('[') || !ParseStringList(text, value)) {
    value.set_string_value("");
  }
  return value;
}

std::optional<Value> ColumnType::Read(std::string_view cell) {
  if (cell.empty()) return std::nullopt;
  Value value;
  if (kind_ != Value::kStringValue && !MeansMissing(KeyOf(cell))) {
    value = Parse(cell);
    const Kind kind = value.kind_case();
    constexpr int64_t kExact = int64_t{1} << 53;
    has_long_integer_ |=
        value.int_value() > kExact || value.int_value() < -kExact;
    if (kind_ == Value::KIND_NOT_SET || kind_ == kind) {
      kind_ = kind;
    } else if (IsNumber(kind_) && IsNumber(kind) && !has_long_integer_) {
      kind_ = Value::kDoubleValue;
    } else {
      kind_ = Value::kStringValue;
    }
  }
  if (kind_ == Value::kStringValue || kind_ == Value::KIND_NOT_SET) {
    value.set_string_value(std::string(Unguarded(cell)));
  } else if (kind_ == Value::kDoubleValue && value.has_int_value()) {
    value.set_double_value(static_cast<double>(value.int_value()));
  }
  if (value.kind_case() == Value::KIND_NOT_SET) return std::nullopt;
  return value;
}

}  // namespace nearbound
