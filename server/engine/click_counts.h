#pragma once

#include <cstdint>
#include <map>

#include "base/mutex.h"

namespace nearbound {

// The feedback that this server has taken, for the newest few models.
// Thread-safe.
class ClickCounts {
 public:
  // Stands for the model of an interleaved search.
  static constexpr int64_t kInterleaved = -1;

  struct Count {
    int64_t searches = 0;
    int64_t clicked = 0;
  };

  void Add(int64_t model, Count more) {
    constexpr size_t kMostModels = 8;
    const MutexLock lock(mutex_);
    if (counts_.size() == kMostModels && !counts_.contains(model))
      counts_.erase(counts_.upper_bound(kInterleaved));
    Count& count = counts_[model];
    count.searches += more.searches;
    count.clicked += more.clicked;
  }

  std::map<int64_t, Count> Get() const {
    const MutexLock lock(mutex_);
    return counts_;
  }

 private:
  mutable Mutex mutex_;
  std::map<int64_t, Count> counts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound
