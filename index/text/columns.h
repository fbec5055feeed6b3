// The SIMD loops of a keyword scan. Each may touch kColumnPadding values past
// the `count` that it is given.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nearbound {

inline constexpr size_t kColumnPadding = 64;

// Above `weight` × `impact` / 256.
constexpr uint32_t Weigh(uint32_t weight, uint32_t impact) {
  return (weight * impact >> 8) + 1;
}

// Adds each impact but 0, weighed, to its sum. The sums saturate.
void AddColumn(const uint8_t* impacts, uint16_t weight, size_t count,
               uint16_t* sums);

// The first place from `from` on whose sum is above `bar`, or at least `count`.
size_t FindAbove(const uint16_t* sums, size_t from, size_t count, uint16_t bar);

}  // namespace nearbound
