#include "index/pages.h"

#include <sys/mman.h>

#include <new>

namespace nearbound {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

size_t MappedSize(size_t bytes) {
  return (bytes + kHugePage - 1) / kHugePage * kHugePage;
}

}  // namespace

void* AllocatePages(size_t bytes) {
  if (bytes < kHugePage) {
    return ::operator new (bytes, std::align_val_t{kCacheLine});
  }
  // Mapped rather than taken from malloc, so that freeing returns the memory.
  const size_t size = MappedSize(bytes);
  size_t room = size + kHugePage;
  void* const mapped = mmap(nullptr, room, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  void* aligned = mapped;
  std::align(kHugePage, size, aligned, room);
  munmap(mapped, size + kHugePage - room);
  munmap(static_cast<char*>(aligned) + size, room - size);
  madvise(aligned, size, MADV_HUGEPAGE);
  return aligned;
}

void PageDeleter::operator()(void* pages) const {
  if (bytes < kHugePage) {
    ::operator delete (pages, std::align_val_t{kCacheLine});
  } else {
    munmap(pages, MappedSize(bytes));
  }
}

}  // namespace nearbound
