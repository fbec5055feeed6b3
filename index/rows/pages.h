// Arrays whose memory suits random access: aligned, and on huge pages if large.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <type_traits>

namespace nearbound {

inline constexpr size_t kCacheLine = 64;
inline constexpr size_t kHugePage = size_t{2} << 20;

inline size_t RoundUp(size_t bytes, size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

// Anonymous memory that begins at a huge page; `size` is a multiple of one.
// `protection` is mmap's, and munmap frees it.
void* MapAligned(size_t size, int protection);

struct PageDeleter {
  size_t bytes = 0;
  void operator()(void* pages) const;
};

// Uninitialised and aligned to a cache line. Pages never written cost nothing.
void* AllocatePages(size_t bytes);

template <typename T>
using Pages = std::unique_ptr<T[], PageDeleter>;

template <typename T>
Pages<T> MakePages(size_t count) {
  static_assert(std::is_trivially_destructible_v<T>);
  const size_t bytes = count * sizeof(T);
  return Pages<T>(static_cast<T*>(AllocatePages(bytes)), PageDeleter{bytes});
}

inline void Prefetch(const void* start, size_t bytes) {
  for (size_t offset = 0; offset < bytes; offset += kCacheLine) {
    __builtin_prefetch(static_cast<const char*>(start) + offset);
    asm volatile("");  // GCC deletes a loop that does nothing but prefetch.
  }
}

}  // namespace nearbound
