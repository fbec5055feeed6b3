// Helpers for every C++ test.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/status.h"

#define ASSERT_OK(expression) \
  ASSERT_EQ(::nearbound::StatusOf(expression), absl::OkStatus())
#define EXPECT_OK(expression) \
  EXPECT_EQ(::nearbound::StatusOf(expression), absl::OkStatus())

namespace nearbound {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

testing::AssertionResult StatusIs(const absl::Status& status,
                                  absl::StatusCode code,
                                  const std::string& text);

// Whether a Status or StatusOr has `code` and a message that contains `text`.
template <typename Result>
testing::AssertionResult FailsWith(const Result& result, absl::StatusCode code,
                                   const std::string& text) {
  return StatusIs(StatusOf(result), code, text);
}

// Runs `test` once on each SIMD target that this build and this CPU share.
void ForEachSimdTarget(const std::function<void()>& test);

std::vector<float> GaussianValues(size_t count, uint32_t seed,
                                  float deviation = 1);

// Stands still until it is moved.
class ManualClock final : public Clock {
 public:
  Time Now() const override { return now_; }
  void Advance(Duration duration) { now_ = Now() + duration; }

 private:
  std::atomic<Time> now_ = Clock::Now();
};

// A new, empty folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace nearbound
