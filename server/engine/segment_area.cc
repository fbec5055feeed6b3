#include "server/engine/segment_area.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <charconv>
#include <cstring>

#include "base/status.h"

namespace nearbound {
namespace {

namespace fs = std::filesystem;
using enum SegmentFolder::Lifetime;

absl::Status Unusable(const fs::path& path, std::string_view cause) {
  return FailedPrecondition(
      "cannot keep the indexes' files in \"%s\": %s. With --postgres, name a "
      "folder of this server's own with --scratch.",
      path.string(), cause);
}

std::string NameOf(int64_t uid) { return absl::StrFormat("%016x", uid); }

}  // namespace

absl::StatusOr<SegmentArea> SegmentArea::Lasting(const fs::path& parent) {
  const fs::path path = parent / "segments";
  std::error_code error;
  if (fs::create_directories(path, error))
    fs::permissions(path, fs::perms::owner_all, error);
  if (error) return Unusable(path, error.message());
  absl::StatusOr<Descriptor> lock = Descriptor::Open(path, O_RDONLY);
  if (!lock.ok() || access(path.c_str(), W_OK) != 0)
    return Unusable(path, std::strerror(errno));
  if (flock(lock->get(), LOCK_EX | LOCK_NB) != 0)
    return Unusable(path, "another server is using it");
  return SegmentArea(path, *std::move(lock));
}

absl::StatusOr<SegmentArea> SegmentArea::Temporary(const fs::path& folder) {
  if (access(folder.c_str(), W_OK) != 0)
    return Unusable(folder, std::strerror(errno));
  return SegmentArea(folder, std::nullopt);
}

std::shared_ptr<SegmentFolder> SegmentArea::FolderOf(int64_t uid) const {
  return lock_ ? std::make_shared<SegmentFolder>(path_ / NameOf(uid), kLasting)
               : TemporaryFolder();
}

std::shared_ptr<SegmentFolder> SegmentArea::TemporaryFolder() const {
  return std::make_shared<SegmentFolder>(path_, kTemporary);
}

void SegmentArea::RemoveUnless(
    absl::FunctionRef<absl::flat_hash_set<int64_t>()> list_uids) const {
  if (!lock_) return;
  std::error_code ignored;  // The next round tries again.
  // Listed first, since a collection exists before its folder does.
  const std::vector<fs::path> folders(fs::directory_iterator(path_, ignored),
                                      {});
  const absl::flat_hash_set<int64_t> uids = list_uids();
  for (const fs::path& path : folders) {
    const std::string name = path.filename();
    int64_t uid = 0;
    std::from_chars(name.data(), name.data() + name.size(), uid, 16);
    if (name == NameOf(uid) && !uids.contains(uid))
      fs::remove_all(path, ignored);
  }
}

}  // namespace nearbound
