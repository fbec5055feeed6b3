#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace nearbound {

// The bytes of `values` as they lie in memory.
template <typename T>
std::string_view AsBytes(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

// XXH3. The same on every machine and in every release, so it may be stored.
uint64_t StableHash(std::string_view bytes, uint64_t seed = 0);

}  // namespace nearbound
