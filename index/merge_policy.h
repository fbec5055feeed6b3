// Decides which segments to merge. Each costs a search a walk, so there should
// be few, but each merge rewrites its rows, so they should be merged seldom.
#pragma once

#include <optional>
#include <vector>

#include "index/environment.h"
#include "index/segment_builder.h"
#include "index/state.h"

namespace nearbound {

// Below this many rows a scan is as quick as a walk.
inline constexpr size_t kMinGraphRows = 1000;

struct MergePlan {
  std::vector<size_t> parts;  // In ascending order.
  SegmentForm form;
  bool clears_dead_rows = false;  // Whether that is its reason.
  bool halves = false;  // Whether it takes only half the rows of its one part.
};

// What a write should do at once about the tail that it has added to.
std::optional<MergePlan> PlanTailMerge(const State& state,
                                       const IndexEnvironment& environment);

// The merges for the background, if writes have paused for `pause`: one that
// clears dead rows away, and one that links new rows or joins segments.
std::optional<MergePlan> PlanRewrite(const State& state,
                                     const IndexEnvironment& environment,
                                     Clock::Duration pause);
std::optional<MergePlan> PlanLinking(const State& state,
                                     const IndexEnvironment& environment,
                                     Clock::Duration pause);

// The most memory that a merge should plan on now.
size_t MergeAllowance(const IndexEnvironment& environment);

}  // namespace nearbound
