#pragma once

#include <chrono>

namespace nearbound {

// The time by which things expire or fall due, so that tests can move it.
// Thread-safe.
class Clock {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using Duration = std::chrono::steady_clock::duration;

  // The machine's monotonic clock.
  static const Clock& Real() {
    static const Clock clock;
    return clock;
  }

  virtual ~Clock() = default;
  virtual Time Now() const { return std::chrono::steady_clock::now(); }
};

}  // namespace nearbound
