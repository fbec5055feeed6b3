// What a collection remembers of its items' metadata.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace nearbound {

// Numbered as in the API.
enum class FieldType {
  kText = 1,
  kInteger,
  kDouble,
  kBool,
  kTimestamp,
  kTextList,
  kIntegerList,
};

class FieldTypes {
 public:
  constexpr FieldTypes() = default;
  constexpr FieldTypes(std::initializer_list<FieldType> types) {
    for (const FieldType type : types) Add(type);
  }

  constexpr void Add(FieldType type) { bits_ |= 1 << static_cast<int>(type); }
  void Remove(FieldType type) { bits_ &= ~FieldTypes{type}.bits_; }

  bool empty() const { return bits_ == 0; }
  bool Has(FieldType type) const { return HasAny({type}); }
  bool HasAny(FieldTypes others) const { return (bits_ & others.bits_) != 0; }
  std::vector<FieldType> List() const;

  // Such as "text and integers".
  std::string ToString() const;

  bool operator==(const FieldTypes&) const = default;

 private:
  uint8_t bits_ = 0;
};

inline constexpr FieldTypes kNumberTypes = {FieldType::kInteger,
                                            FieldType::kDouble};
inline constexpr FieldTypes kListTypes = {FieldType::kTextList,
                                          FieldType::kIntegerList};

// A field has no type while it has held only empty lists.
using Fields = std::map<std::string, FieldTypes, std::less<>>;

// Release 0.1 may have stored more names than can be remembered. Such a
// collection has this one for all the others, which are then never refused.
inline constexpr char kOtherFields[] = "";

inline bool AreAllKnown(const Fields& fields) {
  return !fields.contains(kOtherFields);
}

// InvalidArgument for an unknown field, with the name that was likely meant.
// `user` is what names it, such as "the filter".
absl::Status CheckField(const Fields& fields, std::string_view name,
                        std::string_view user);

}  // namespace nearbound
