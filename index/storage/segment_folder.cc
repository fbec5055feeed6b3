#include "index/storage/segment_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <sstream>

#include "base/status.h"
#include "index/storage/section_file.h"

namespace nearbound {
namespace {

namespace fs = std::filesystem;

constexpr char kCheckpoint[] = "checkpoint";
constexpr size_t kSpareDiskBytes = 16 << 20;

absl::Status Sync(const fs::path& path) {
  ASSIGN_OR_RETURN(const Descriptor file, Descriptor::Open(path, O_RDONLY));
  return fsync(file.get()) == 0 ? absl::OkStatus()
                                : FileError("sync " + path.string());
}

}  // namespace

absl::StatusOr<Descriptor> Descriptor::Open(const fs::path& path, int flags) {
  const int number = open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (number < 0) return FileError("open " + path.string());
  return Descriptor(number);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

SegmentName::~SegmentName() {
  if (!listed_) unlink(path_.c_str());
}

absl::StatusOr<SegmentFolder::File> SegmentFolder::Create(size_t bytes) {
  in_use_ = true;
  std::error_code ignored;  // Opening the file tells the cause.
  fs::create_directories(path_, ignored);
  if (const size_t free = fs::space(path_, ignored).available;
      free < bytes + kSpareDiskBytes) {
    return Error(
        absl::StatusCode::kResourceExhausted,
        "indexing needs %d MiB on the disk that holds \"%s\", but only "
        "%d MiB is free. Free some space.",
        (bytes + kSpareDiskBytes) >> 20, path_.string(), free >> 20);
  }
  std::random_device random;
  const fs::path path =
      path_ / absl::StrFormat("%08x%08x.segment", random(), random());
  ASSIGN_OR_RETURN(Descriptor descriptor,
                   Descriptor::Open(path, O_RDWR | O_CREAT | O_EXCL));
  auto name = std::make_unique<SegmentName>(path);
  if (!lasting()) name.reset();
  return File{std::move(descriptor), std::move(name)};
}

absl::Status SegmentFolder::WriteCheckpoint(
    std::string_view bytes, std::span<SegmentName* const> files) {
  const MutexLock lock(mutex_);
  std::set<std::string> needed;
  for (const SegmentName* file : files) {
    if (!listed_.contains(file->text())) RETURN_IF_ERROR(Sync(file->path_));
    needed.insert(file->text());
  }
  const fs::path partial = path_ / "partial";
  ASSIGN_OR_RETURN(const Descriptor file,
                   Descriptor::Open(partial, O_WRONLY | O_CREAT | O_TRUNC));
  RETURN_IF_ERROR(WriteAt(file.get(), bytes, 0));
  RETURN_IF_ERROR(Sync(partial));
  if (rename(partial.c_str(), (path_ / kCheckpoint).c_str()) != 0) {
    return FileError("rename " + partial.string());
  }
  for (SegmentName* name : files) name->listed_ = true;
  absl::Status synced = Sync(path_);
  RemoveAllBut(std::move(needed));
  return synced;
}

std::string SegmentFolder::ReadCheckpoint() const {
  std::ostringstream bytes;
  bytes << std::ifstream(path_ / kCheckpoint, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

absl::StatusOr<SegmentFolder::File> SegmentFolder::Open(
    const std::string& name) {
  ASSIGN_OR_RETURN(Descriptor descriptor,
                   Descriptor::Open(path_ / name, O_RDONLY));
  const MutexLock lock(mutex_);
  listed_.insert(name);
  return File{std::move(descriptor),
              std::make_unique<SegmentName>(path_ / name, true)};
}

void SegmentFolder::DropCheckpoint() {
  const MutexLock lock(mutex_);
  unlink((path_ / kCheckpoint).c_str());
  RemoveAllBut({});
}

void SegmentFolder::RemoveLeftovers() {
  const MutexLock lock(mutex_);
  std::error_code absent;
  const std::vector<fs::path> files(fs::directory_iterator(path_, absent), {});
  if (in_use_) return;
  for (const fs::path& path : files) {
    const std::string name = path.filename();
    if (name == kCheckpoint ? listed_.empty() : !listed_.contains(name))
      unlink(path.c_str());
  }
}

void SegmentFolder::RemoveAllBut(std::set<std::string> needed) {
  for (const std::string& name : listed_) {
    if (!needed.contains(name)) unlink((path_ / name).c_str());
  }
  listed_ = std::move(needed);
}

}  // namespace nearbound
