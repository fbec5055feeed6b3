#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "index/storage/segment_folder.h"

namespace nearbound {

// Where a server keeps the segment files of all its collections. Thread-safe.
class SegmentArea {
 public:
  // In `parent`/segments, with a folder for each collection, from one start to
  // the next. FailedPrecondition if it cannot be used, or another server has
  // it.
  static absl::StatusOr<SegmentArea> Lasting(
      const std::filesystem::path& parent);

  // As nameless files in `folder`, which go when the server does.
  static absl::StatusOr<SegmentArea> Temporary(
      const std::filesystem::path& folder);

  std::shared_ptr<SegmentFolder> FolderOf(int64_t uid) const;
  std::shared_ptr<SegmentFolder> TemporaryFolder() const;

  // Removes the folders of all collections but those that `list_uids` gives.
  void RemoveUnless(
      absl::FunctionRef<absl::flat_hash_set<int64_t>()> list_uids) const;

 private:
  SegmentArea(std::filesystem::path path, std::optional<Descriptor> lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  std::filesystem::path path_;
  std::optional<Descriptor> lock_;  // Of a lasting area.
};

}  // namespace nearbound
