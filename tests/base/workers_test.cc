#include "base/workers.h"

#include <atomic>
#include <future>
#include <stdexcept>

#include "base/thread_pool.h"
#include "tests/support/support.h"

namespace nearbound {
namespace {

TEST(WorkersTest, VisitsEveryIndexOnce) {
  ThreadPool pool(3);
  for (const size_t size : {0, 1, 7, 64, 1001}) {
    std::vector<int> visits(size);
    ASSERT_OK(
        Workers(&pool).ParallelFor(size, 7, [&](size_t begin, size_t end, int) {
          for (size_t i = begin; i < end; ++i) ++visits[i];
        }));
    EXPECT_THAT(visits, testing::Each(1));
  }
}

TEST(WorkersTest, FinishesWhileThePoolIsBusy) {
  std::promise<void> release;
  ThreadPool pool(1);
  ASSERT_TRUE(pool.TryPost([&] { release.get_future().wait(); }));
  int ranges = 0;
  EXPECT_OK(Workers(&pool).ParallelFor(10, 1,
                                       [&](size_t, size_t, int) { ++ranges; }));
  EXPECT_EQ(ranges, 10);
  release.set_value();
}

TEST(WorkersTest, StopsWhenTold) {
  ThreadPool pool(1);
  std::atomic<int> ranges = 0;
  const Workers workers(&pool, [&] {
    return ranges < 5 ? absl::OkStatus() : absl::CancelledError("enough");
  });
  EXPECT_TRUE(FailsWith(
      workers.ParallelFor(1000, 1, [&](size_t, size_t, int) { ++ranges; }),
      absl::StatusCode::kCancelled, "enough"));
  EXPECT_LE(ranges, 6);
}

TEST(WorkersTest, ReportsAnException) {
  ThreadPool pool(1);
  EXPECT_TRUE(FailsWith(
      Workers(&pool).ParallelFor(
          100, 1,
          [](size_t, size_t, int) { throw std::runtime_error("broken"); }),
      absl::StatusCode::kInternal, "broken"));
}

TEST(ThreadPoolTest, RefusesWorkPastItsQueueLimit) {
  ThreadPool pool(0, Priority::kForeground, 1);
  EXPECT_TRUE(pool.TryPost([] {}));
  EXPECT_FALSE(pool.TryPost([] {}));
}

}  // namespace
}  // namespace nearbound
