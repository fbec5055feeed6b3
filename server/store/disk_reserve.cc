#include "server/store/disk_reserve.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace nearbound::store {
namespace {

constexpr uintmax_t kMaxBytes = 32 << 20;
constexpr int64_t kStepBytes = 256 << 10;

// Each figure is the greatest possible if the system does not tell.
std::filesystem::space_info SpaceOf(const std::filesystem::path& folder) {
  std::error_code unknown;
  return std::filesystem::space(folder, unknown);
}

}  // namespace

DiskReserve::DiskReserve(const std::filesystem::path& folder)
    : file_(folder / "reserve"),
      bytes_(std::min(kMaxBytes, SpaceOf(folder).capacity / 8)) {}

uintmax_t DiskReserve::FreeBytes() const {
  return SpaceOf(file_.parent_path()).available;
}

bool DiskReserve::IsDiskLow() const { return FreeBytes() < bytes_; }

void DiskReserve::Fill() {
  const int file = open(file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  const int error = file < 0 ? errno : posix_fallocate(file, 0, bytes_);
  whole_ = error != ENOSPC && error != EDQUOT;
  if (file < 0) return;
  // A refused allocation may take nothing at all.
  for (int64_t held = 0; !whole_ && held + kStepBytes <= bytes_;
       held += kStepBytes) {
    if (posix_fallocate(file, held, kStepBytes) != 0) break;
  }
  close(file);
}

void DiskReserve::Release() {
  std::error_code absent;
  std::filesystem::resize_file(file_, 0, absent);
  whole_ = false;
}

}  // namespace nearbound::store
