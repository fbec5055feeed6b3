#include "cli/files/field_reader.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/timestamp.h"
#include "cli/files/list_cell.h"

namespace nearbound {
namespace {

using v1::Field;
using v1::Value;

struct TypeWords {
  Field::Type type;
  const char* plural;
};

// Every type but text, narrowest first.
constexpr TypeWords kTypes[] = {
    {Field::INTEGER, "whole numbers like -1200"},
    {Field::DOUBLE, "plain numbers"},
    {Field::BOOL, "true or false"},
    {Field::TIMESTAMP, "timestamps like 2024-01-31 or 2024-01-31T09:30:00Z"},
    {Field::INTEGER_LIST, "lists like [1, 2]"},
    {Field::TEXT_LIST, "lists like [\"a\", \"b\"]"},
};

constexpr const char* kDateAdvice =
    "give the dates' format, as in --date-format %d/%m/%Y";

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

// 3.0 as 3.
std::string_view WithoutPointZero(std::string_view number, char decimal_mark) {
  const size_t size = number.size();
  const bool has =
      number.ends_with('0') && size > 2 && number[size - 2] == decimal_mark;
  return number.substr(0, has ? size - 2 : size);
}

std::optional<Value> ParseList(Field::Type type, Cell cell, bool strict) {
  std::optional<std::vector<ListEntry>> entries = SplitList(cell.text);
  if (!entries) return std::nullopt;
  Value value;
  value.mutable_list_value();
  for (ListEntry& entry : *entries) {
    if (type == Field::TEXT_LIST) {
      if (cell.form == Cell::kLiteral && !entry.quoted) return std::nullopt;
      value.mutable_list_value()->add_values(std::move(entry.text));
      continue;
    }
    const std::optional<int64_t> integer = ParseInteger(entry.text);
    if (!integer || (strict && entry.quoted)) return std::nullopt;
    value.mutable_int_list_value()->add_values(*integer);
  }
  return value;
}

// [red] and {red} could as well be text, and [0.5, 2] is no list of words.
bool IsSurelyTextList(std::string_view cell) {
  const auto entries = SplitList(cell).value_or(std::vector<ListEntry>());
  return std::ranges::any_of(entries, [&](const ListEntry& entry) {
    return entry.quoted || (entries.size() > 1 && !ParseNumber(entry.text));
  });
}

bool LooksLikeDate(std::string_view cell) {
  return cell.size() < 40 && DateColumn("").Survey(cell);
}

}  // namespace

const Field* FindField(const v1::Collection& collection,
                       std::string_view column) {
  std::vector<std::string> names;
  for (const Field& field : collection.fields()) names.push_back(field.name());
  const int found = FindName(names, column);
  return found < 0 ? nullptr : &collection.fields(found);
}

FieldReader::FieldReader(const v1::Collection& collection,
                         const std::string& column, const Notation& notation)
    : name_(column),
      labels_(NamesLabels(column)),
      decimal_mark_(notation.decimal_mark),
      dates_(notation.date_format) {
  if (const Field* field = FindField(collection, column)) {
    name_ = field->name();
    for (const int type : field->types()) {
      if (Field::Type_IsValid(type)) types_.set(type);
    }
  }
  remembered_ = types_.any();
  if (!remembered_) types_.set(Field::TEXT);
  reads_any_date_ = !types_[Field::TEXT] || !notation.date_format.empty();
}

absl::Status FieldReader::Survey(Cell cell, Place place) {
  if (MeansMissing(cell.text)) {
    has_gap_ |= cell.form != Cell::kAbsent;
    if (has_point_) types_ = Narrowest();
    return absl::OkStatus();
  }
  cell.text = Trimmed(cell.text);
  if (cell.form == Cell::kLiteral &&
      std::isinf(ParseNumber(cell.text).value_or(0))) {
    return InvalidArgument(
        "%s: the field %s holds %s, but numbers must be finite; write null",
        place(), Quoted(name_), Quoted(cell.text));
  }
  if (remembered_) return Check(cell, place);
  Narrow(cell, place);
  return absl::OkStatus();
}

absl::Status FieldReader::Check(Cell cell, Place place) {
  if (types_[Field::TIMESTAMP] && reads_any_date_ &&
      !ParseTimestamp(cell.text) && dates_.Survey(cell.text) &&
      first_date_.empty()) {
    first_date_ = absl::StrCat(place(), ": ", Quoted(cell.text));
  }
  if (types_[Field::TEXT] || Convert(cell)) return absl::OkStatus();
  const TypeWords* wanted = std::ranges::find_if(
      kTypes, [&](const TypeWords& words) { return types_[words.type]; });
  return InvalidArgument(
      "%s: %s does not suit the field %s, which takes %s; correct it, or %s",
      place(), Quoted(cell.text), Quoted(name_),
      wanted == std::end(kTypes) ? "no values" : wanted->plural,
      types_[Field::TIMESTAMP]
          ? kDateAdvice
          : "allow another type with `nearbound collections update --field`");
}

void FieldReader::Narrow(Cell cell, Place place) {
  if (judged_ < 100 && !labels_) {
    ++judged_;
    const bool typed = (LooksNumeric(cell.text) && !IsZeroPadded(cell.text)) ||
                       ParseTimestamp(cell.text) || LooksLikeDate(cell.text);
    typed_lead_ += typed && cell.form == Cell::kUntyped ? 1 : -1;
  }
  if (fitting_[Field::TIMESTAMP] && reads_any_date_ &&
      !ParseTimestamp(cell.text)) {
    dates_.Survey(cell.text);
  }
  const auto suits = [&](Type type) {
    return Parse(type, cell, /*strict=*/true).has_value();
  };
  bool typed = false;
  for (const TypeWords& words : kTypes) {
    if (fitting_[words.type]) fitting_[words.type] = suits(words.type);
    typed |= fitting_[words.type];
  }
  if (cell.form == Cell::kLiteral) {
    // JSON states its types, and text may mix only with lists of text.
    if (fitting_[Field::TEXT]) fitting_[Field::TEXT] = suits(Field::TEXT_LIST);
    has_typeless_json_ |=
        !typed && std::ranges::none_of(kTypes, suits, &TypeWords::type);
  }
  if (typed) {
    GatherProof(cell);
  } else if (misfit_place_.empty()) {
    misfit_ = cell.text;
    misfit_place_ = place();
  }
  types_ = Narrowest();
}

void FieldReader::GatherProof(Cell cell) {
  has_point_ |= fitting_[Field::INTEGER] && !ParseInteger(cell.text);
  if (fitting_[Field::BOOL]) {
    // PostgreSQL's t and f are bools only together.
    has_true_ |= cell.text != "f";
    has_false_ |= cell.text != "t";
  }
  if (fitting_[Field::TEXT_LIST] && !has_sure_list_) {
    has_sure_list_ = IsSurelyTextList(cell.text);
  }
}

FieldReader::Types FieldReader::Narrowest() const {
  Types proven = fitting_;
  // pandas writes whole numbers as 3.0 once their column has a gap.
  if (has_point_ && !has_gap_ && !labels_) proven.reset(Field::INTEGER);
  if (!has_true_ || !has_false_) proven.reset(Field::BOOL);
  if (!has_sure_list_) proven.reset(Field::TEXT_LIST);
  for (const TypeWords& words : kTypes) {
    if (proven[words.type]) return Types().set(words.type);
  }
  return Types().set(Field::TEXT);
}

absl::StatusOr<std::string> FieldReader::Settle() const {
  if (dates_.ambiguous() && remembered_) {
    return InvalidArgument("%s could have its day or its month first; %s",
                           first_date_, kDateAdvice);
  }
  if (misfit_place_.empty()) return "";
  if (!fitting_[Field::TEXT] && !has_typeless_json_) {
    return InvalidArgument(
        "%s: the field %s holds %s, which has another type than its values "
        "above; give it one type, or allow both with `nearbound collections "
        "update --field`",
        misfit_place_, Quoted(name_), Quoted(misfit_));
  }
  if (typed_lead_ <= 0 && !has_typeless_json_) return "";
  return absl::StrFormat("Column %s is kept as text because of %s (%s)%s.",
                         Quoted(name_), Quoted(misfit_), misfit_place_,
                         LooksLikeDate(misfit_)
                             ? absl::StrCat("; for timestamps, ", kDateAdvice)
                             : "");
}

Value FieldReader::Read(Cell cell) const {
  return Convert(cell).value_or(Value());
}

std::optional<Value> FieldReader::Convert(Cell cell) const {
  if (cell.blank()) return Value();
  const bool takes_text = types_[Field::TEXT];
  if (!takes_text && MeansMissing(cell.text)) return Value();

  Types types = types_;
  if (types[Field::INTEGER]) types.set(Field::DOUBLE);
  if (takes_text && cell.form == Cell::kLiteral) types.set(Field::TEXT_LIST);
  // With no text to fall back on, "12" can only mean 12.
  const Cell bare = {Trimmed(cell.text),
                     takes_text ? cell.form : Cell::kUntyped};
  for (const TypeWords& words : kTypes) {
    if (!types[words.type]) continue;
    if (auto value = Parse(words.type, bare, takes_text)) {
      const bool doubtful =
          value->has_double_value() && !types_[Field::DOUBLE] &&
          cell.form == Cell::kUntyped && MayBeGrouped(bare.text, decimal_mark_);
      if (!doubtful) return value;
    }
  }
  if (!takes_text && !(types[Field::TEXT_LIST] && cell.form == Cell::kString)) {
    return std::nullopt;
  }
  Value text;
  text.set_string_value(std::string(cell.text));
  return text;
}

std::optional<Value> FieldReader::Parse(Type type, Cell cell,
                                        bool strict) const {
  Value value;
  if (type == Field::TIMESTAMP) {
    std::optional<std::string> time;
    if (ParseTimestamp(cell.text)) {
      time = cell.text;
    } else if (reads_any_date_) {
      time = dates_.Read(cell.text);
    }
    if (!time) return std::nullopt;
    value.set_timestamp_value(*std::move(time));
    return value;
  }
  if (cell.form == Cell::kString) return std::nullopt;
  if (type == Field::DOUBLE) return ParseDouble(cell, strict);
  if (type == Field::INTEGER) {
    const auto whole = ParseInteger(WithoutPointZero(cell.text, decimal_mark_));
    if (!whole) return std::nullopt;
    value.set_int_value(*whole);
    return value;
  }
  if (type != Field::BOOL) return ParseList(type, cell, strict);
  if (strict && !IsAnyOf(cell.text, {"t", "f"}) &&
      !IsAnyOf(KeyOf(cell.text), {"true", "false"})) {
    return std::nullopt;
  }
  const std::optional<bool> truth = ParseLabel(cell.text);
  if (!truth || cell.text.starts_with('-')) return std::nullopt;
  value.set_bool_value(*truth);
  return value;
}

std::optional<Value> FieldReader::ParseDouble(Cell cell, bool strict) const {
  const std::string_view text = cell.text;
  const std::optional<double> number = ParseNumber(text, decimal_mark_);
  if (!number || !std::isfinite(*number) || IsZeroPadded(text)) {
    return std::nullopt;
  }
  Value value;
  value.set_double_value(*number);
  if (text.find_first_not_of("-0123456789") == text.npos) {
    if (std::abs(*number) < 0x1p53 && (!strict || ParseInteger(text))) {
      return value;
    }
    // A double would round it.
    const std::optional<int64_t> whole = ParseInteger(text);
    if (!whole) return std::nullopt;
    value.set_int_value(*whole);
    return value;
  }
  if (!strict || cell.form == Cell::kLiteral) return value;
  // The labels 1.1 and 1.10 may be two classes.
  const bool padded_label =
      labels_ && text.ends_with('0') &&
      WithoutPointZero(text, decimal_mark_).size() == text.size();
  if (padded_label || !IsPlainFraction(text, decimal_mark_)) {
    return std::nullopt;
  }
  return value;
}

absl::StatusOr<std::pair<std::string, Value>> ReadFieldValue(
    const v1::Collection& collection, const std::string& name,
    std::string_view text, const Notation& notation) {
  FieldReader field(collection, name, notation);
  // Whatever looks like a gap is meant as text, since a value was asked for.
  const Cell cell = {text, MeansMissing(text) ? Cell::kString : Cell::kUntyped};
  const auto place = [&] { return "--set " + name; };
  RETURN_IF_ERROR(field.Survey(cell, place));
  RETURN_IF_ERROR(field.Settle().status());
  Value value = field.Read(cell);
  if (value.kind_case() == Value::KIND_NOT_SET) {
    return InvalidArgument(
        "%s: %s is no value; to remove the field, use --unset", place(),
        Quoted(text));
  }
  return std::pair(field.name(), std::move(value));
}

}  // namespace nearbound
