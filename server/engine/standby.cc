#include "server/engine/standby.h"

#include <thread>

#include "base/status.h"
#include "server/engine/saved_graphs.h"

namespace nearbound {
namespace {

constexpr auto kBackground = MemoryBudget::Purpose::kBackground;
constexpr std::chrono::milliseconds kRecheckPeriod{100};
// Other work may hold the memory for a merge for about this long.
constexpr int kMemoryRetries = 50;

absl::Status WhenMemoryAllows(const Workers& workers,
                              absl::FunctionRef<absl::Status()> work) {
  absl::Status status = work();
  for (int i = 0; i < kMemoryRetries && absl::IsResourceExhausted(status);
       ++i) {
    RETURN_IF_ERROR(workers.Check());
    std::this_thread::sleep_for(kRecheckPeriod);
    status = work();
  }
  return status;
}

// Ends when nothing is left, or when writes arrive as fast as they are linked.
absl::Status LinkAll(Follower& follower, const Workers& workers) {
  Index& index = follower.index();
  for (size_t before = SIZE_MAX;;) {
    RETURN_IF_ERROR(FillStandby(follower, workers));
    const size_t unindexed = index.Pin()->stats().unindexed_items;
    if (unindexed == 0 || unindexed >= std::exchange(before, unindexed))
      return absl::OkStatus();
    RETURN_IF_ERROR(
        WhenMemoryAllows(workers, [&] { return index.Maintain(workers); }));
  }
}

}  // namespace

absl::Status FillStandby(Follower& follower, const Workers& workers) {
  return WhenMemoryAllows(
      workers, [&] { return follower.CatchUp(workers, kBackground); });
}

absl::Status LinkStandby(Runtime& runtime, const LiveIndex& live,
                         Follower& follower, const Workers& workers) {
  Index& index = follower.index();
  ASSIGN_OR_RETURN(const bool adopted,
                   AdoptSavedGraphs(runtime, follower, workers));
  if (const auto view = live.Pin(); view && !adopted) {
    RETURN_IF_ERROR(WhenMemoryAllows(
        workers, [&] { return index.Relink(*view->snapshot, workers); }));
  }
  RETURN_IF_ERROR(LinkAll(follower, workers));
  SaveGraphs(runtime, follower);
  return absl::OkStatus();
}

}  // namespace nearbound
