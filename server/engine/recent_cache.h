#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "base/memory_budget.h"
#include "base/mutex.h"

namespace nearbound {

// The values that were used last, by their keys. Thread-safe.
class RecentCache {
 public:
  // It keeps less while `memory` is short.
  RecentCache(size_t capacity_bytes, MemoryBudget& memory)
      : capacity_(capacity_bytes),
        young_bytes_(memory.Hold()),
        old_bytes_(memory.Hold()) {}

  std::optional<std::string> Find(std::string_view id);

  // Take this before reading the store, and pass it to Insert, which then drops
  // a value that a write may have overtaken.
  uint64_t epoch() const;
  void Insert(std::string_view id, std::string_view value, uint64_t epoch);

  void Forget(std::span<const std::string> ids);
  void Clear();

 private:
  void InsertLocked(std::string_view id, std::string value)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Age() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t capacity_;
  mutable Mutex mutex_;
  // When the young half fills up it becomes the old one. A hit makes an entry
  // young again, which approximates least-recently-used without a list.
  absl::flat_hash_map<std::string, std::string> young_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, std::string> old_ ABSL_GUARDED_BY(mutex_);
  MemoryBudget::Reservation young_bytes_ ABSL_GUARDED_BY(mutex_);
  MemoryBudget::Reservation old_bytes_ ABSL_GUARDED_BY(mutex_);
  uint64_t epoch_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace nearbound
