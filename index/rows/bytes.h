// The pieces of the index's own formats, which hold values as they lie in
// memory.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.h"

namespace nearbound {

template <typename T>
void Append(const T& value, std::string& bytes) {
  bytes.append(AsBytes<T>({&value, 1}));
}

// Moves the start of `bytes` into `values`. False if there are too few.
template <typename T>
bool Take(std::string_view& bytes, std::span<T> values) {
  if (bytes.size() < values.size_bytes()) return false;
  std::copy_n(bytes.data(), values.size_bytes(),
              reinterpret_cast<char*>(values.data()));
  bytes.remove_prefix(values.size_bytes());
  return true;
}

template <typename Container>
bool Take(std::string_view& bytes, size_t count, Container& values) {
  if (bytes.size() / sizeof(values[0]) < count) return false;
  values.resize(count);
  return Take(bytes, std::span(values));
}

// A string or vector, after its length.
template <typename Container>
void AppendSized(const Container& values, std::string& bytes) {
  Append<uint64_t>(values.size(), bytes);
  bytes.append(AsBytes(std::span(values.data(), values.size())));
}

template <typename Container>
bool TakeSized(std::string_view& bytes, Container& values) {
  uint64_t count = 0;
  return Take(bytes, std::span(&count, 1)) && Take(bytes, count, values);
}

inline void AppendChecksum(std::string& bytes) {
  Append(StableHash(bytes), bytes);
}

// Removes what AppendChecksum added. False unless that matches the rest.
inline bool TakeChecksum(std::string_view& bytes) {
  uint64_t checksum = 0;
  if (bytes.size() < sizeof(checksum)) return false;
  std::string_view ending = bytes.substr(bytes.size() - sizeof(checksum));
  bytes.remove_suffix(sizeof(checksum));
  return Take(ending, std::span(&checksum, 1)) && checksum == StableHash(bytes);
}

}  // namespace nearbound
