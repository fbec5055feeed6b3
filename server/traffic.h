#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>

#include "absl/status/status.h"

namespace nearbound {

absl::Status RequestTooLarge(size_t limit);
absl::Status ServerStopping();

// What the calls of one front end hold between them. Thread-safe.
class Traffic {
 public:
  // A request up to this size, such as one query, needs no claim, so that large
  // uploads cannot crowd it out.
  static constexpr size_t kSmallBytes = 32 << 10;

  // `budget` is for the bytes of requests that are not yet parsed.
  explicit Traffic(size_t budget) : budget_(budget) {}

  // ResourceExhausted if too much of the budget is claimed already.
  absl::Status Claim(size_t bytes);
  void Release(size_t bytes);

  // A call is open until its reply has left, and running until the Api has
  // finished it. Run refuses once Stop has been called.
  void Open();
  void Close();
  bool Run();
  void Finish();

  bool stopping() const { return stopping_; }

  // Waits for the running calls, then briefly for their replies to leave.
  void Stop();

 private:
  void Decrement(int& count);

  const size_t budget_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t claimed_bytes_ = 0;
  int open_ = 0;
  int running_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace nearbound
