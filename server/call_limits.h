// What the calls of both front ends may hold, and for how long.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>

#include "absl/status/status.h"
#include "base/memory_budget.h"
#include "base/mutex.h"

namespace nearbound {

// The part of the memory budget that one kind of message may take. Messages are
// sorted by size, so that large ones cannot crowd out smaller ones:
//
//   up to 32 KiB   counted, but never refused
//   up to 4 MiB    a quarter of the share
//   larger         the rest
//
// A message that is alone in its class may pass the share. Thread-safe.
class MemoryShare {
 public:
  // One message's bytes, given back on destruction. For one thread at a time.
  class Claim {
   public:
    explicit Claim(MemoryShare& share)
        : share_(share), reservation_(share.memory_.Hold()) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { Resize(0); }

    size_t bytes() const { return reservation_.bytes(); }

    // ResourceExhausted if the share or the budget lacks the room.
    absl::Status TryResize(size_t bytes);
    // For shrinking, and for a message that must not be refused.
    void Resize(size_t bytes);

   private:
    MemoryShare& share_;
    MemoryBudget::Reservation reservation_;
  };

  static constexpr size_t kSmallBytes = 32 << 10;

  // `work` names a message in the budget's refusal; `refusal` is the share's.
  MemoryShare(MemoryBudget& memory, size_t bytes, const char* work,
              const char* refusal);

 private:
  // Turns a claim of `from` bytes into one of `to`, if `forced` or it fits.
  bool Move(size_t from, size_t to, bool forced);

  MemoryBudget& memory_;
  const char* const work_;
  const char* const refusal_;
  const std::array<size_t, 3> room_;  // By size class.
  Mutex mutex_;
  std::array<size_t, 3> used_ ABSL_GUARDED_BY(mutex_) = {};
};

// Thread-safe.
struct CallLimits {
  using Duration = std::chrono::steady_clock::duration;

  CallLimits(MemoryBudget& memory, Duration stall_timeout);

  // ResourceExhausted if a request may not have this size.
  absl::Status CheckRequestSize(size_t bytes) const;

  // How long a client may take to send or read a message of this size.
  Duration TimeToMove(size_t bytes) const;
  // The error of a call whose client took longer.
  absl::Status Stalled() const;

  MemoryBudget& memory;
  const Duration stall_timeout;
  // kMaxRequestBytes, or less under a small memory limit.
  const size_t max_request_bytes;
  const size_t request_share_bytes;
  MemoryShare requests;  // From their arrival until the call ends.
  MemoryShare replies;   // Encoded, until they have left.
};

}  // namespace nearbound
