#include "index/storage/section_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "base/status.h"
#include "index/rows/bytes.h"
#include "index/rows/pages.h"

namespace nearbound {
namespace {

// "NBSEGMT" and the version of the format, which covers what the sections hold.
constexpr uint64_t kMagic = 0x33'54'4D'47'45'53'42'4E;
// The unit of writing and of checksums. Where the file system can, it keeps a
// write of this size as one huge page.
constexpr size_t kBlock = kHugePage;

// The last bytes. The extents come before it, and its checksum covers them.
struct Ending {
  uint64_t magic;
  uint64_t sections;
  uint64_t checksum;
};

absl::Status Damaged(const char* reason) {
  return Error(absl::StatusCode::kDataLoss, "a segment file %s", reason);
}

}  // namespace

absl::Status FileError(std::string_view action) {
  const bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  return Error(full ? absl::StatusCode::kResourceExhausted
                    : absl::StatusCode::kUnavailable,
               "cannot %s: %s", action, std::generic_category().message(errno));
}

absl::Status WriteAt(int descriptor, std::string_view bytes, size_t offset) {
  while (!bytes.empty()) {
    const ssize_t written =
        pwrite(descriptor, bytes.data(), bytes.size(), offset);
    if (written < 0) return FileError("write the index to disk");
    bytes.remove_prefix(written);
    offset += written;
  }
  return absl::OkStatus();
}

absl::StatusOr<Mapping> Mapping::Of(int descriptor, size_t size) {
  Mapping mapping(
      static_cast<char*>(MapAligned(RoundUp(size, kHugePage), PROT_NONE)),
      size);
  if (mmap(mapping.start_.get(), size, PROT_READ, MAP_SHARED | MAP_FIXED,
           descriptor, 0) == MAP_FAILED) {
    return FileError("map a segment file");
  }
  return mapping;
}

void Mapping::Unmap::operator()(char* start) const {
  munmap(start, RoundUp(size, kHugePage));
}

void SectionWriter::Append(std::string_view bytes) {
  block_.reserve(kBlock);
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kBlock - block_.size());
    block_ += piece;
    bytes.remove_prefix(piece.size());
    if (block_.size() == kBlock) Flush();
  }
}

void SectionWriter::Flush() {
  if (status_.ok() && !block_.empty()) {
    status_ = WriteAt(descriptor_, block_, current_.offset + current_.size);
    current_.checksum = StableHash(block_, current_.checksum);
    current_.size += block_.size();
  }
  block_.clear();
}

absl::Status SectionWriter::EndSection(size_t alignment) {
  Flush();
  ended_.push_back(current_);
  current_ = {.offset = RoundUp(current_.offset + current_.size, alignment)};
  return status_;
}

absl::Status SectionWriter::Finish() {
  RETURN_IF_ERROR(status_);
  std::string table(AsBytes<SectionExtent>(ended_));
  nearbound::Append(Ending{kMagic, ended_.size(), StableHash(table)}, table);
  return WriteAt(descriptor_, table, current_.offset);
}

absl::StatusOr<SectionFile> SectionFile::Open(int descriptor) {
  const off_t size = lseek(descriptor, 0, SEEK_END);
  if (size < static_cast<off_t>(sizeof(Ending))) return Damaged("is cut short");
  ASSIGN_OR_RETURN(Mapping mapping, Mapping::Of(descriptor, size));
  const std::string_view body =
      mapping.bytes().substr(0, size - sizeof(Ending));
  Ending ending{};
  std::memcpy(&ending, body.end(), sizeof(ending));
  if (ending.magic != kMagic ||
      ending.sections > body.size() / sizeof(SectionExtent)) {
    return Damaged("is cut short or has another format");
  }
  std::string_view table =
      body.substr(body.size() - ending.sections * sizeof(SectionExtent));
  if (StableHash(table) != ending.checksum)
    return Damaged("fails its checksum");
  std::vector<SectionExtent> extents;
  Take(table, ending.sections, extents);
  for (const SectionExtent& extent : extents) {
    if (extent.offset + extent.size > body.size())
      return Damaged("is cut short");
  }
  // A search wants one vector here and one there, not those around it.
  madvise(const_cast<char*>(body.data()), size, MADV_RANDOM);
  return SectionFile(std::move(mapping), std::move(extents));
}

absl::Status SectionFile::Verify(size_t i, const Workers& workers) const {
  const auto read_ahead = [](std::string_view bytes) {
    const size_t skew =
        reinterpret_cast<uintptr_t>(bytes.data()) % getpagesize();
    madvise(const_cast<char*>(bytes.data()) - skew, bytes.size() + skew,
            MADV_WILLNEED);
  };
  uint64_t checksum = 0;
  std::string_view rest = section(i);
  read_ahead(rest.substr(0, kBlock));
  while (!rest.empty()) {
    RETURN_IF_ERROR(workers.Check());
    const std::string_view block = rest.substr(0, kBlock);
    rest.remove_prefix(block.size());
    read_ahead(rest.substr(0, kBlock));
    checksum = StableHash(block, checksum);
  }
  return checksum == extents_[i].checksum ? absl::OkStatus()
                                          : Damaged("fails its checksum");
}

// Most file systems cannot back a mapping with huge pages, and without them a
// walk spends much of its time translating addresses.
absl::Status SectionFile::MakeResident(size_t first,
                                       const Workers& workers) const {
  constexpr size_t kStep = 16 * kHugePage;
  if (extents_[first].offset % kHugePage != 0) return absl::OkStatus();
  std::string_view rest = mapping_.bytes().substr(extents_[first].offset);
  while (rest.size() >= kHugePage) {
    RETURN_IF_ERROR(workers.Check());
    const size_t size = std::min(kStep, rest.size() / kHugePage * kHugePage);
    void* const copy = MapAligned(size, PROT_READ | PROT_WRITE);
    std::memcpy(copy, rest.data(), size);
    // Takes the place of the file's pages in one step.
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, rest.data()) ==
        MAP_FAILED) {
      absl::Status failure = FileError("move a segment into memory");
      munmap(copy, size);
      return failure;
    }
    rest.remove_prefix(size);
  }
  return absl::OkStatus();
}

}  // namespace nearbound
