#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <string>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "index/storage/segment_folder.h"

namespace nearbound {

// What an index is given by its owner. The defaults suit a test or a benchmark.
struct IndexEnvironment {
  // The most that one merge takes, which bounds the size of a segment. The
  // owner should leave this much free, or dead rows cannot be cleared away.
  static size_t MaxMergeBytes(const MemoryBudget& memory) {
    return std::min(memory.limit() / 4, size_t{8} << 30);
  }

  // A longer tail is sealed by the write that makes it so.
  static size_t MaxTailBytes(const MemoryBudget& memory) {
    return std::min(memory.limit() / 64, size_t{64} << 20);
  }

  static MemoryBudget& Unlimited() {
    static MemoryBudget unlimited;
    return unlimited;
  }

  std::shared_ptr<SegmentFolder> folder =
      std::make_shared<SegmentFolder>(std::filesystem::temp_directory_path(),
                                      SegmentFolder::Lifetime::kTemporary);
  // These must outlive the index and its snapshots.
  MemoryBudget* memory = &Unlimited();
  const Clock* clock = &Clock::Real();
  // An index on standby leaves its sealed segments to the page cache, and so
  // takes little memory, until Index::Serve. It can be searched, but slowly.
  bool standby = false;
  // How long what was deleted, replaced or updated may stay in a segment.
  Clock::Duration erase_after = std::chrono::hours(24);
  // The field that keywords are searched in, if any. No update may change it.
  std::string text_field;
  std::string language;
};

}  // namespace nearbound
