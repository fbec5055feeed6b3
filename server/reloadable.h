#pragma once

#include <memory>
#include <utility>

#include "base/mutex.h"

namespace nearbound {

// A setting that can be replaced while others still use the old one.
// Thread-safe.
template <typename T>
class Reloadable {
 public:
  explicit Reloadable(T value) { Set(std::move(value)); }

  std::shared_ptr<const T> Get() const {
    const MutexLock lock(mutex_);
    return value_;
  }

  void Set(T value) {
    auto fresh = std::make_shared<const T>(std::move(value));
    const MutexLock lock(mutex_);
    value_.swap(fresh);
  }

 private:
  mutable Mutex mutex_;
  std::shared_ptr<const T> value_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound
