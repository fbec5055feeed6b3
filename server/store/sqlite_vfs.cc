// The layout of pages is that of https://www.sqlite.org/fileformat2.html.
#include "server/store/sqlite_vfs.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace nearbound::store {
namespace {

constexpr int kMaxPageBytes = 65536;

sqlite3_vfs* system_vfs = nullptr;
const sqlite3_io_methods* system_methods = nullptr;

// Whether a pointer map may lie there. One that falls on the page of the lock
// bytes moves to the next.
bool MayBePointerMap(int64_t number, int page_bytes) {
  return (number - 2) % (page_bytes / 5 + 1) == 0 ||
         number == (1 << 30) / page_bytes + 2;
}

// What lies between the cell pointers and the cells; empty for other pages.
std::span<const uint8_t> Unallocated(std::span<const uint8_t> page,
                                     int64_t offset) {
  const int size = static_cast<int>(page.size());
  if (size < 512 || size > kMaxPageBytes || !std::has_single_bit(page.size()) ||
      offset == 0 || offset % size != 0 ||
      MayBePointerMap(offset / size + 1, size)) {
    return {};
  }
  const bool interior = page[0] == 2 || page[0] == 5;
  if (!interior && page[0] != 10 && page[0] != 13) return {};
  const int begin = (interior ? 12 : 8) + 2 * (page[3] << 8 | page[4]);
  const int end = page[5] << 8 | page[6];
  if (begin >= end || end > size) return {};
  return page.subspan(begin, end - begin);
}

int Write(sqlite3_file* file, const void* data, int size,
          sqlite3_int64 offset) {
  const std::span page(static_cast<const uint8_t*>(data), size);
  const std::span<const uint8_t> unused = Unallocated(page, offset);
  if (unused.empty()) return system_methods->xWrite(file, data, size, offset);
  std::array<uint8_t, kMaxPageBytes> blanked;
  std::ranges::copy(page, blanked.begin());
  std::fill_n(&blanked[unused.data() - page.data()], unused.size(), 0);
  return system_methods->xWrite(file, blanked.data(), size, offset);
}

int Open(sqlite3_vfs*, const char* name, sqlite3_file* file, int flags,
         int* opened_flags) {
  const int result =
      system_vfs->xOpen(system_vfs, name, file, flags, opened_flags);
  if (result != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0) return result;
  static const sqlite3_io_methods methods = [&] {
    system_methods = file->pMethods;
    sqlite3_io_methods blanking = *system_methods;
    blanking.xWrite = Write;
    return blanking;
  }();
  if (file->pMethods == system_methods) file->pMethods = &methods;
  return result;
}

}  // namespace

const char* BlankingVfs() {
  static const char* const name = [] {
    system_vfs = sqlite3_vfs_find(nullptr);
    static sqlite3_vfs vfs = *system_vfs;
    vfs.zName = "nearbound";
    vfs.xOpen = Open;
    sqlite3_vfs_register(&vfs, /*makeDflt=*/0);
    return vfs.zName;
  }();
  return name;
}

}  // namespace nearbound::store
