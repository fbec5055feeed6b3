#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace nearbound {

// What the calls of one HTTP server hold between them. Thread-safe.
class Traffic {
 public:
  // Claims memory for a request's body. False if too much is claimed already.
  bool Claim(size_t bytes);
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

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t claimed_bytes_ = 0;
  int open_ = 0;
  int running_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace nearbound
