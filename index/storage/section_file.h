// A file of numbered sections, each with a checksum, that is written once and
// then mapped. A table of the sections ends it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"

namespace nearbound {

// The start of a file, mapped for reading.
class Mapping {
 public:
  static absl::StatusOr<Mapping> Of(int descriptor, size_t size);

  std::string_view bytes() const {
    return {start_.get(), start_.get_deleter().size};
  }

 private:
  struct Unmap {
    size_t size;
    void operator()(char* start) const;
  };

  Mapping(char* start, size_t size) : start_(start, Unmap{size}) {}

  std::unique_ptr<char, Unmap> start_;
};

struct SectionExtent {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t checksum = 0;
};

// After an error it does nothing, and EndSection and Finish return that error.
class SectionWriter {
 public:
  // `descriptor` is of an empty file, and must outlive the writer.
  explicit SectionWriter(int descriptor) : descriptor_(descriptor) {}

  void Append(std::string_view bytes);
  // The next section begins at a multiple of `alignment`.
  absl::Status EndSection(size_t alignment);
  absl::Status Finish();

 private:
  void Flush();

  const int descriptor_;
  std::string block_;
  SectionExtent current_;
  std::vector<SectionExtent> ended_;
  absl::Status status_;
};

// Thread-safe.
class SectionFile {
 public:
  // Checks only the table. DataLoss if that is damaged or of another format.
  static absl::StatusOr<SectionFile> Open(int descriptor);

  size_t size_bytes() const { return mapping_.bytes().size(); }
  size_t section_count() const { return extents_.size(); }
  std::string_view section(size_t i) const {
    return mapping_.bytes().substr(extents_[i].offset, extents_[i].size);
  }

  // Reads the whole section. DataLoss if it is damaged.
  absl::Status Verify(size_t i, const Workers& workers) const;

  // Moves the sections from `first` on into memory that the kernel will not
  // evict, on huge pages and at the same addresses, while others read them. It
  // does nothing unless they begin at a huge page.
  absl::Status MakeResident(size_t first, const Workers& workers) const;

 private:
  SectionFile(Mapping mapping, std::vector<SectionExtent> extents)
      : mapping_(std::move(mapping)), extents_(std::move(extents)) {}

  Mapping mapping_;
  std::vector<SectionExtent> extents_;
};

// For the failed system call that has just set errno: ResourceExhausted for a
// full disk, and otherwise Unavailable.
absl::Status FileError(std::string_view action);

// Writes all of `bytes` at `offset`.
absl::Status WriteAt(int descriptor, std::string_view bytes, size_t offset);

}  // namespace nearbound
