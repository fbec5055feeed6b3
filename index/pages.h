// Arrays whose memory suits random access: aligned, and on huge pages if large.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <type_traits>

namespace nearbound {

inline constexpr size_t kCacheLine = 64;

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

// Records of `width` values that never move, in chunks of doubling size. One
// thread may add records while others read those they were told about.
template <typename T>
class StableArray {
 public:
  explicit StableArray(size_t width = 1) : width_(width) {}

  void Reserve(size_t records) {
    for (; ChunkStart(allocated_) < records; ++allocated_) {
      chunks_[allocated_] = MakePages<T>((kFirstChunk << allocated_) * width_);
    }
  }

  T* operator[](size_t record) const {
    const size_t chunk = ChunkOf(record);
    return &chunks_[chunk][(record - ChunkStart(chunk)) * width_];
  }

  // How many records lie side by side from `record` on.
  static size_t RunFrom(size_t record) {
    return ChunkStart(ChunkOf(record) + 1) - record;
  }

 private:
  static constexpr size_t kFirstChunk = 64;

  static size_t ChunkOf(size_t record) {
    return std::bit_width(record / kFirstChunk + 1) - 1;
  }
  static size_t ChunkStart(size_t chunk) {
    return (kFirstChunk << chunk) - kFirstChunk;
  }

  size_t width_;
  size_t allocated_ = 0;
  std::array<Pages<T>, 27> chunks_;  // Room for 2^32 records.
};

}  // namespace nearbound
