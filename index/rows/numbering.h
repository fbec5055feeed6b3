#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

namespace nearbound {

// One version of one item in one segment, numbered in the order of arrival.
using Row = uint32_t;

// A point of the graph: one distinct code, which several rows may share.
using Node = uint32_t;

// No row or node. It has the bits of the -1 with which Faiss ends a list.
inline constexpr uint32_t kAbsent = std::numeric_limits<uint32_t>::max();

// One input of a merge, with each row's number in the result, or kAbsent.
template <typename T>
struct Renumbered {
  const T* source;
  std::span<const Row> new_rows;
};

// begin, begin + 1, ..., end - 1.
inline std::vector<uint32_t> Sequence(size_t begin, size_t end) {
  std::vector<uint32_t> numbers(end - begin);
  std::iota(numbers.begin(), numbers.end(), begin);
  return numbers;
}

// Sorts numbers from [begin, end) and drops repeats, in linear time.
inline void SortDistinct(std::vector<uint32_t>& numbers, size_t begin,
                         size_t end) {
  std::vector<uint64_t> words((end - begin + 63) / 64);
  for (const uint32_t number : numbers) {
    words[(number - begin) / 64] |= uint64_t{1} << ((number - begin) % 64);
  }
  numbers.clear();
  for (size_t i = 0; i < words.size(); ++i) {
    for (uint64_t word = words[i]; word != 0; word &= word - 1) {
      numbers.push_back(begin + i * 64 + std::countr_zero(word));
    }
  }
}

}  // namespace nearbound
