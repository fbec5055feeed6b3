#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "base/hash.h"
#include "base/mutex.h"

namespace nearbound {

// An open file, closed on destruction.
class Descriptor {
 public:
  static absl::StatusOr<Descriptor> Open(const std::filesystem::path& path,
                                         int flags);
  Descriptor(Descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  int get() const { return number_; }

 private:
  explicit Descriptor(int number) : number_(number) {}

  int number_;
};

// A segment file's name. The file is removed with it, unless a checkpoint has
// listed it.
class SegmentName {
 public:
  explicit SegmentName(std::filesystem::path path, bool listed = false)
      : path_(std::move(path)), listed_(listed) {}
  ~SegmentName();

  std::string text() const { return path_.filename(); }
  uint64_t hash() const { return StableHash(path_.native()); }

 private:
  friend class SegmentFolder;

  const std::filesystem::path path_;
  std::atomic<bool> listed_;
};

// Where one collection's indexes keep their segment files, and one of them its
// checkpoint. It is created on first use. Thread-safe.
class SegmentFolder {
 public:
  enum class Lifetime {
    // The files have no names, so they go with the process however that ends.
    // Others may use the folder too.
    kTemporary,
    kLasting,
  };

  struct File {
    Descriptor descriptor;
    std::unique_ptr<SegmentName> name;  // Null if it is temporary.
  };

  SegmentFolder(std::filesystem::path path, Lifetime lifetime)
      : path_(std::move(path)), lifetime_(lifetime) {}

  bool lasting() const { return lifetime_ == Lifetime::kLasting; }

  // An empty file. ResourceExhausted if `bytes` would all but fill the disk,
  // which the store may need.
  absl::StatusOr<File> Create(size_t bytes);

  // The rest is for a lasting folder.

  // Durably replaces the checkpoint by one that needs `files`, and removes the
  // files that only the one before needed.
  absl::Status WriteCheckpoint(std::string_view bytes,
                               std::span<SegmentName* const> files);

  // Empty if there is none.
  std::string ReadCheckpoint() const;
  // A file that the checkpoint needs.
  absl::StatusOr<File> Open(const std::string& name);

  // Removes the checkpoint and its files. They stay readable where mapped.
  void DropCheckpoint();

  // Removes every file that Open was not asked for, as a crash leaves them. It
  // does nothing after the first Create.
  void RemoveLeftovers();

 private:
  void RemoveAllBut(std::set<std::string> needed)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::filesystem::path path_;
  const Lifetime lifetime_;
  std::atomic<bool> in_use_ = false;
  Mutex mutex_;  // Held while syncing, so Create does without.

  std::set<std::string> listed_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound
