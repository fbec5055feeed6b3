#include "index/rows/pages.h"

#include <sys/mman.h>

#include <new>

namespace nearbound {

void* MapAligned(size_t size, int protection) {
  size_t room = size + kHugePage;
  void* const mapped =
      mmap(nullptr, room, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  void* aligned = mapped;
  std::align(kHugePage, size, aligned, room);
  munmap(mapped, size + kHugePage - room);
  munmap(static_cast<char*>(aligned) + size, room - size);
  madvise(aligned, size, MADV_HUGEPAGE);
  return aligned;
}

void* AllocatePages(size_t bytes) {
  if (bytes < kHugePage) {
    return ::operator new (bytes, std::align_val_t{kCacheLine});
  }
  // Mapped rather than taken from malloc, so that freeing returns the memory.
  return MapAligned(RoundUp(bytes, kHugePage), PROT_READ | PROT_WRITE);
}

void PageDeleter::operator()(void* pages) const {
  if (bytes < kHugePage) {
    ::operator delete (pages, std::align_val_t{kCacheLine});
  } else {
    munmap(pages, RoundUp(bytes, kHugePage));
  }
}

}  // namespace nearbound
