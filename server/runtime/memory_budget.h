#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <string_view>

#include "base/status.h"

namespace nearbound {

// Accounts for the large, foreseeable uses of memory (indexes and training), so
// that work which would not fit is declined before it starts. Thread-safe.
class MemoryBudget {
 public:
  // A share of the budget, given back on destruction. For one thread at a time.
  class Reservation {
   public:
    explicit Reservation(MemoryBudget& budget) : budget_(budget) {}
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation() { Resize(0); }

    // Never fails: what is already stored must be served.
    void Resize(size_t bytes) {
      budget_.reserved_ += bytes - bytes_;
      bytes_ = bytes;
    }

   private:
    MemoryBudget& budget_;
    size_t bytes_ = 0;
  };

  explicit MemoryBudget(size_t limit) : limit_(limit) {}

  size_t limit() const { return limit_; }
  size_t reserved() const { return reserved_; }

  // Whether new work, such as "this import", may take `bytes` more. It must
  // leave room for requests, caches and the program itself.
  absl::Status Admit(size_t bytes, std::string_view work) const {
    return Check(bytes, work, limit_ - std::min(limit_ / 4, size_t{1} << 30));
  }

  // The same for loading what was admitted earlier, which may use that room.
  absl::Status AdmitStored(size_t bytes, std::string_view work) const {
    return Check(bytes, work, limit_);
  }

 private:
  absl::Status Check(size_t bytes, std::string_view work, size_t usable) const {
    const size_t free = usable - std::min<size_t>(usable, reserved_);
    if (bytes <= free) return absl::OkStatus();
    return Error(absl::StatusCode::kResourceExhausted,
                 "%s needs about %.1f MiB of memory, but only %.1f MiB is free "
                 "under the memory limit of %d MiB; nothing was changed. Give "
                 "the server more memory (--memory-limit), or delete items or "
                 "collections.",
                 work, bytes / 0x1p20, free / 0x1p20, limit_ >> 20);
  }

  const size_t limit_;
  std::atomic<size_t> reserved_ = 0;
};

}  // namespace nearbound
