#include "server/engine/recent_cache.h"

namespace nearbound {
namespace {

constexpr size_t kEntryOverhead = 192;

}  // namespace

std::optional<std::string> RecentCache::Find(std::string_view id) {
  const absl::string_view key(id.data(), id.size());
  const MutexLock lock(mutex_);
  if (const auto found = young_.find(key); found != young_.end()) {
    return found->second;
  }
  const auto node = old_.extract(key);
  if (!node) return std::nullopt;
  InsertLocked(id, node.mapped());
  return node.mapped();
}

uint64_t RecentCache::epoch() const {
  const MutexLock lock(mutex_);
  return epoch_;
}

void RecentCache::Insert(std::string_view id, std::string_view value,
                         uint64_t epoch) {
  const MutexLock lock(mutex_);
  if (epoch == epoch_) InsertLocked(id, std::string(value));
}

void RecentCache::InsertLocked(std::string_view id, std::string value) {
  const size_t bytes = id.size() + value.size() + kEntryOverhead;
  const auto grow = [&](MemoryBudget::Reservation& held) {
    return held.bytes() + bytes <= capacity_ / 2 &&
           held.Grow(bytes, MemoryBudget::Purpose::kCache, "").ok();
  };
  if (!grow(young_bytes_)) {
    Age();
    if (!grow(young_bytes_)) return;
  }
  young_[std::string(id)] = std::move(value);
}

void RecentCache::Age() {
  old_ = std::exchange(young_, {});
  old_bytes_.Resize(young_bytes_.bytes());
  young_bytes_.Resize(0);
}

void RecentCache::Forget(std::span<const std::string> ids) {
  if (ids.empty()) return;
  const MutexLock lock(mutex_);
  ++epoch_;
  for (const std::string& id : ids) {
    young_.erase(id);
    old_.erase(id);
  }
}

void RecentCache::Clear() {
  const MutexLock lock(mutex_);
  ++epoch_;
  Age();
  Age();
}

}  // namespace nearbound
