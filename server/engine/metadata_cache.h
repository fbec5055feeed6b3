#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"

namespace nearbound {

// The encoded metadata of recently returned items. Thread-safe.
class MetadataCache {
 public:
  explicit MetadataCache(size_t capacity_bytes) : capacity_(capacity_bytes) {}

  std::optional<std::string> Find(std::string_view id);

  // Take this before reading the store, and pass it to Insert, which then drops
  // a value that a write may have overtaken.
  uint64_t epoch() const;
  void Insert(std::string_view id, std::string_view metadata, uint64_t epoch);

  void Forget(std::span<const std::string> ids);
  void Clear();

 private:
  void InsertLocked(std::string_view id, std::string metadata);

  const size_t capacity_;
  mutable std::mutex mutex_;
  // When the young half fills up it becomes the old one. A hit makes an entry
  // young again, which approximates least-recently-used without a list.
  absl::flat_hash_map<std::string, std::string> young_;
  absl::flat_hash_map<std::string, std::string> old_;
  size_t young_bytes_ = 0;
  uint64_t epoch_ = 0;
};

}  // namespace nearbound
