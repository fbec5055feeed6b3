#include "server/store/fields.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "base/timestamp.h"

namespace nearbound {
namespace {

using enum FieldType;

// Every read of a collection's head has them, and so has its description.
constexpr size_t kMaxFieldsBytes = 256 << 10;
constexpr size_t kBytesPerField = 8;

// Nothing for an empty list, which suits either type of list.
std::optional<FieldType> TypeOf(const v1::Value& value) {
  switch (value.kind_case()) {
    case v1::Value::kIntValue:
      return kInteger;
    case v1::Value::kDoubleValue:
      return kDouble;
    case v1::Value::kBoolValue:
      return kBool;
    case v1::Value::kTimestampValue:
      return kTimestamp;
    case v1::Value::kListValue:
      if (value.list_value().values().empty()) return std::nullopt;
      return kTextList;
    case v1::Value::kIntListValue:
      if (value.int_list_value().values().empty()) return std::nullopt;
      return kIntegerList;
    default:
      return kText;
  }
}

// The types that a filter treats alike, and that may therefore mix unasked.
FieldTypes FamilyOf(FieldType type) {
  if (kNumberTypes.Has(type)) return kNumberTypes;
  if (type == kText || type == kTextList) return {kText, kTextList};
  return {type};
}

void AddType(FieldType type, FieldTypes& types) {
  types.Add(type);
  if (types.Has(kDouble)) types.Remove(kInteger);
}

absl::Status CheckSize(const Fields& fields) {
  size_t bytes = 0;
  for (const auto& [name, types] : fields)
    bytes += name.size() + kBytesPerField;
  if (bytes <= kMaxFieldsBytes) return absl::OkStatus();
  return InvalidArgument(
      "the collection would have %d fields, whose names pass the limit of 256 "
      "KiB. Put such names in a list field instead, or forget unused fields.",
      fields.size());
}

absl::Status Unsuited(const std::string& place, std::string_view name,
                      const v1::Value& value, FieldTypes held) {
  const FieldType type = TypeOf(value).value_or(kTextList);
  const std::string declared = absl::AsciiStrToLower(
      v1::Field::Type_Name(static_cast<v1::Field::Type>(type)));
  return InvalidArgument(
      "%s has %s in the field \"%.200s\", which holds %s; nothing was written. "
      "Send that type, or let the field hold both by declaring it as %s.",
      place,
      type == kText
          ? absl::StrFormat("the text \"%.60s\"", value.string_value())
          : "a value of type " + declared,
      name, held.empty() ? "lists" : held.ToString(), declared);
}

}  // namespace

void DescribeFields(const Fields& fields, FieldList& list) {
  list.Clear();
  for (const auto& [name, types] : fields) {
    v1::Field& field = *list.Add();
    field.set_name(name);
    for (const FieldType type : types.List())
      field.add_types(static_cast<v1::Field::Type>(type));
  }
}

void AddFields(const FieldList& list, Fields& fields) {
  for (const v1::Field& field : list) {
    FieldTypes& types = fields[field.name()];
    for (const int type : field.types()) {
      if (type != 0 && v1::Field::Type_IsValid(type))
        AddType(FieldType{type}, types);
    }
  }
}

absl::Status DeclareFields(const FieldList& list, Fields& fields) {
  for (int i = 0; i < list.size(); ++i) {
    const auto& types = list[i].types();
    if (list[i].name().empty() || types.empty() ||
        std::ranges::count(types, 0) > 0 ||
        !std::ranges::all_of(types, v1::Field::Type_IsValid)) {
      return InvalidArgument(
          "fields[%d] needs a name and a type: TEXT, INTEGER, DOUBLE, BOOL, "
          "TIMESTAMP, TEXT_LIST or INTEGER_LIST",
          i);
    }
  }
  const size_t before = fields.size();
  AddFields(list, fields);
  return fields.size() > before ? CheckSize(fields) : absl::OkStatus();
}

void LearnedFields::Add(const ValueMap& values) {
  for (const auto& [name, value] : values) {
    const bool is_new = !fields_.contains(name);
    if (is_new && bytes_ + name.size() + kBytesPerField > kMaxFieldsBytes) {
      fields_.try_emplace(kOtherFields);
      continue;
    }
    if (is_new) bytes_ += name.size() + kBytesPerField;
    FieldTypes& types = fields_[name];
    if (const auto type = TypeOf(value)) AddType(*type, types);
  }
}

void FieldUses::Add(const ValueMap& values, size_t index) {
  for (const auto& [name, value] : values) {
    Use& use = uses_[name];
    const std::optional<FieldType> type = TypeOf(value);
    First& first = use.by_type[type ? static_cast<int>(*type) : 0];
    if (first.value == nullptr) first = {index, &value};
    if (type == kText && use.not_a_time.value == nullptr &&
        !ParseTimestamp(value.string_value())) {
      use.not_a_time = {index, &value};
    }
  }
}

absl::Status FieldUses::AdmitField(std::string_view name, Use& use, bool is_new,
                                   FieldTypes& types, Describe describe) {
  const auto has = [&](FieldType type) {
    return use.by_type[static_cast<int>(type)].value != nullptr;
  };
  const auto refuse = [&](First first) {
    return Unsuited(describe(first.index), name, *first.value, types);
  };
  // JSON and files cannot tell a time from text that looks like one.
  const bool only_empty_lists = types.empty() && !is_new;
  use.times_are_text =
      types.empty() ? has(kText) || has(kTextList) || only_empty_lists
                    : !types.Has(kTimestamp) && types.HasAny(FamilyOf(kText));
  use.text_is_time = types.Has(kTimestamp) && !types.HasAny(FamilyOf(kText));
  if (use.text_is_time && use.not_a_time.value != nullptr)
    return refuse(use.not_a_time);
  converts_ |= has(kTimestamp) || (use.text_is_time && has(kText));

  // In the order of the request, as the first value settles a new field.
  std::array<First, 7> firsts;
  std::ranges::partial_sort_copy(std::span(use.by_type).subspan(1), firsts, {},
                                 &First::index, &First::index);
  for (const First first : firsts) {
    if (first.value == nullptr) break;
    FieldType type = TypeOf(*first.value).value_or(kText);
    if (type == kTimestamp && use.times_are_text) type = kText;
    if (type == kText && use.text_is_time) type = kTimestamp;
    if (!types.empty() && !types.HasAny(FamilyOf(type))) return refuse(first);
    if (only_empty_lists && !kListTypes.Has(type)) {
      if (type != kText) return refuse(first);
      types.Add(kTextList);
    }
    AddType(type, types);
  }
  if (const First empty_list = use.by_type[0]; empty_list.value != nullptr &&
                                               !types.empty() &&
                                               !types.HasAny(kListTypes)) {
    if (!types.Has(kText)) return refuse(empty_list);
    types.Add(kTextList);
  }
  return absl::OkStatus();
}

absl::StatusOr<Fields> FieldUses::Admit(const Fields& known,
                                        Describe describe) {
  Fields fields = known;
  for (auto& [name, use] : uses_) {
    const auto [field, is_new] = fields.try_emplace(std::string(name));
    if (is_new && !AreAllKnown(known)) {
      // Such a field takes any value as it is.
      use.times_are_text = converts_ = true;
      fields.erase(field);
    } else {
      RETURN_IF_ERROR(AdmitField(name, use, is_new, field->second, describe));
    }
  }
  if (fields.size() > known.size()) RETURN_IF_ERROR(CheckSize(fields));
  return fields;
}

void FieldUses::Convert(ValueMap& values) const {
  for (auto& [name, value] : values) {
    const bool is_time = value.kind_case() == v1::Value::kTimestampValue;
    if (!is_time && value.kind_case() != v1::Value::kStringValue) continue;
    const Use& use = uses_.at(name);
    if (!is_time && !use.text_is_time) continue;
    std::string text = is_time ? value.timestamp_value() : value.string_value();
    if (use.times_are_text) {
      value.set_string_value(std::move(text));
    } else {
      value.set_timestamp_value(NormalizeTimestamp(text).value_or(text));
    }
  }
}

}  // namespace nearbound
