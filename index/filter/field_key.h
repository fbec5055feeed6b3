// Metadata values as byte strings that sort as the values do, so that every
// condition on a field is a set of ranges in one sorted list of keys.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/metadata.h"

namespace nearbound {

// A key's first byte. An item has at most one key below kElement in a field.
enum class KeyKind : char {
  kBool = 'a',
  kNumber,
  kTime,
  kString,
  kList,     // Marks a list, even an empty one.
  kElement,  // Followed by the key of one value of a list.
};

// Longer strings keep this many bytes and a hash of the whole. They are ordered
// rightly against any string that is kept whole.
inline constexpr size_t kOrderedStringBytes = 64;

// Integers and doubles share a kind and compare by their exact values.
std::string KeyOf(const MetadataValue& value);

inline std::string ElementKey(std::string_view key_of_element) {
  return std::string(1, static_cast<char>(KeyKind::kElement))
      .append(key_of_element);
}

// The keys from `begin` up to, but without, `end`.
struct KeyRange {
  static KeyRange Only(const std::string& key) { return {key, key + '\0'}; }
  static KeyRange OfKinds(KeyKind first, KeyKind last) {
    return {std::string(1, static_cast<char>(first)),
            std::string(1, static_cast<char>(static_cast<char>(last) + 1))};
  }
  static KeyRange OfSameKind(const std::string& key) {
    return OfKinds(KeyKind{key[0]}, KeyKind{key[0]});
  }

  std::string begin;
  std::string end;
};

}  // namespace nearbound
