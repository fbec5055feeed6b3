#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <limits>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace nearbound {

// Counts the bytes that all parts of a process hold, so that work which would
// pass the limit is refused before it starts. Whatever holds memory that grows
// with users' input holds a Reservation for as long. Thread-safe.
class MemoryBudget {
 public:
  enum class Purpose {
    // A call's own request, reply and scratch space. May take all that is free.
    kCall,
    // Indexing and training. Leaves call_room() free, so that serving goes on.
    kBackground,
    // What can be dropped. Leaves room for both, and makes nothing give way.
    kCache,
  };

  // A share of the budget, given back on destruction. The budget must outlive
  // it. For one thread at a time.
  class Reservation {
   public:
    Reservation() = default;  // Of no budget; it cannot be resized.
    Reservation(Reservation&& other) noexcept { *this = std::move(other); }
    Reservation& operator=(Reservation&& other) noexcept {
      std::swap(budget_, other.budget_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Reservation() {
      if (budget_ != nullptr) Resize(0);
    }

    size_t bytes() const { return bytes_; }

    // Never fails, so use it to shrink, or for memory that is already held.
    void Resize(size_t bytes) {
      budget_->reserved_ += bytes - std::exchange(bytes_, bytes);
    }

    // Takes `bytes` more, or fails as Reserve does and keeps what it has.
    absl::Status Grow(size_t bytes, Purpose purpose, std::string_view work);

   private:
    friend class MemoryBudget;
    explicit Reservation(MemoryBudget* budget) : budget_(budget) {}

    MemoryBudget* budget_ = nullptr;
    size_t bytes_ = 0;
  };

  explicit MemoryBudget(size_t limit = std::numeric_limits<size_t>::max() / 2)
      : limit_(limit) {}

  size_t limit() const { return limit_; }
  size_t reserved() const { return reserved_; }
  size_t call_room() const;

  // The most that Reserve would grant now, if nothing gave way.
  size_t Available(Purpose purpose) const;

  // ResourceExhausted names `work`, such as "this import", and the cure.
  absl::StatusOr<Reservation> Reserve(size_t bytes, Purpose purpose,
                                      std::string_view work);

  // For memory that is already held.
  Reservation Hold(size_t bytes = 0);

  // `drop_caches` is called, on any thread, before a refusal. It must not wait
  // for a lock that is held while reserving. Set it before the budget is
  // shared.
  void OnPressure(std::function<void()> drop_caches) {
    drop_caches_ = std::move(drop_caches);
  }

  // Reserve's error, for a limit that the caller has worked out itself.
  absl::Status Refusal(size_t bytes, size_t available,
                       std::string_view work) const;

 private:
  size_t Ceiling(Purpose purpose) const;
  bool TryTake(size_t bytes, Purpose purpose);

  const size_t limit_;
  std::atomic<size_t> reserved_ = 0;
  std::function<void()> drop_caches_;
};

}  // namespace nearbound
