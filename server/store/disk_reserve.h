#pragma once

#include <cstdint>
#include <filesystem>

namespace nearbound::store {

// A file that holds disk space back for deletes, which must write before they
// free anything. For one thread at a time.
class DiskReserve {
 public:
  // Takes no space yet.
  explicit DiskReserve(const std::filesystem::path& folder);

  // Whether the last Fill got all of it, and it was not released since.
  bool whole() const { return whole_; }
  // The disk's free space, which excludes what the reserve holds.
  uintmax_t FreeBytes() const;
  // Whether the disk has less free space than the reserve would give.
  bool IsDiskLow() const;

  // Takes as much as it can. Only a lack of space leaves it short.
  void Fill();
  void Release();

 private:
  const std::filesystem::path file_;
  int64_t bytes_;
  bool whole_ = false;
};

}  // namespace nearbound::store
