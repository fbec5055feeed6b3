#include "index/merge_policy.h"

#include <algorithm>

namespace nearbound {
namespace {

// Pieces of the tail are joined up to this size.
constexpr size_t kTailPieceRows = 256;
// A merge takes in a linked segment of up to this many times its other rows.
constexpr size_t kBusyRatio = 8;
// The same once writes have paused for about as long as the merge will take.
constexpr size_t kIdleRatio = 256;
constexpr double kMergedBytesPerSecond = 100e6;
constexpr double kShortestPauseSeconds = 1;
constexpr size_t kFewRows = 64;
constexpr size_t kFewPatchBytes = 64 << 10;
// While writes come this fast, linking waits for this much, since small graphs
// are soon built again. Scanning so many rows takes about as long as a walk.
constexpr std::chrono::milliseconds kBurstPause{50};
constexpr size_t kBurstBytes = 1 << 20;
// Rows whose scales differ by more would spoil each other's codes, so they stay
// apart while the segments are few.
constexpr double kMaxScaleRatio = 4;
constexpr size_t kFewSegments = 4;

// The parts of one merge, as it is put together.
class Group {
 public:
  Group(const State& state, const IndexEnvironment& environment,
        Clock::Duration pause)
      : state_(state),
        environment_(environment),
        pause_seconds_(std::chrono::duration<double>(pause).count()),
        allowance_(MergeAllowance(environment)),
        box_(state.model->output_dimension()) {}

  size_t rows() const { return rows_; }
  size_t size() const { return parts_.size(); }

  // The first part is taken whatever its size.
  bool TryAdd(size_t i) {
    const Part& part = state_.parts[i];
    const size_t bytes = MergeBytes(*part.segment, part.live, part.patches);
    if (rows_ >= kMinGraphRows && bytes_ + bytes > allowance_) return false;
    if (part.linked() && rows_ > 0 && bytes_ + bytes > allowance_) return false;
    parts_.push_back(i);
    rows_ += part.live;
    bytes_ += bytes;
    any_linked_ |= part.linked();
    box_.Include(part.segment->box.low);
    box_.Include(part.segment->box.high);
    return true;
  }

  // Takes in the linked segments that are worth it, from the smallest up.
  void Absorb() {
    const size_t linked = std::ranges::count_if(state_.parts, &Part::linked);
    for (size_t i = linked; i-- > 0;) {
      const Part& part = state_.parts[i];
      if (std::ranges::find(parts_, i) == parts_.end() &&
          part.live <= RatioFor(part) * rows_ &&
          (linked > kFewSegments || rows_ < kMinGraphRows ||
           HasScaleOf(part))) {
        TryAdd(i);
      }
    }
  }

  MergePlan Plan() && {
    std::ranges::sort(parts_);
    // Half the usual size will do, so that a graph does not come and go.
    if (rows_ >= kMinGraphRows / (any_linked_ ? 2 : 1)) {
      return {std::move(parts_), SegmentForm::kLinked};
    }
    const size_t vector_bytes =
        rows_ * state_.model->output_dimension() * sizeof(float);
    return {std::move(parts_),
            vector_bytes + bytes_ >
                    IndexEnvironment::MaxTailBytes(*environment_.memory)
                ? SegmentForm::kSealed
                : SegmentForm::kTail};
  }

 private:
  size_t RatioFor(const Part& part) const {
    const double seconds =
        std::max(kShortestPauseSeconds,
                 part.segment->file_bytes() / kMergedBytesPerSecond);
    if (pause_seconds_ >= seconds && rows_ >= kFewRows) return kIdleRatio;
    return rows_ >= kMinGraphRows / 2 && (any_linked_ || rows_ >= kMinGraphRows)
               ? kBusyRatio
               : 0;
  }

  bool HasScaleOf(const Part& part) const {
    const double ours = box_.MeanWidth();
    const double theirs = part.segment->box.MeanWidth();
    return std::max(ours, theirs) <= kMaxScaleRatio * std::min(ours, theirs);
  }

  const State& state_;
  const IndexEnvironment& environment_;
  const double pause_seconds_;
  const size_t allowance_;
  std::vector<size_t> parts_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
  bool any_linked_ = false;
  Box box_;
};

bool NeedsRewriting(const Part& part, const IndexEnvironment& environment) {
  return part.stale() &&
         (part.dead_count() > std::max(kFewRows, part.live / 6) ||
          PatchBytes(part.patches) >
              std::max(kFewPatchBytes, part.segment->memory_bytes() / 6) ||
          environment.clock->Now() - part.stale_since >=
              environment.erase_after);
}

}  // namespace

size_t MergeAllowance(const IndexEnvironment& environment) {
  const MemoryBudget& memory = *environment.memory;
  const size_t free = memory.Available(MemoryBudget::Purpose::kBackground);
  // Less than is free, as calls come and go before the merge begins.
  return std::min(IndexEnvironment::MaxMergeBytes(memory),
                  free - std::min(free, kMergeScratchBytes)) /
         8 * 7;
}

std::optional<MergePlan> PlanTailMerge(const State& state,
                                       const IndexEnvironment& environment) {
  std::vector<size_t> tail;
  size_t bytes = 0;
  for (size_t i = 0; i < state.parts.size(); ++i) {
    const Part& part = state.parts[i];
    if (part.segment->sealed() || part.merging) continue;
    tail.push_back(i);
    bytes += part.segment->memory_bytes();
  }
  if (bytes > IndexEnvironment::MaxTailBytes(*environment.memory)) {
    return MergePlan{std::move(tail), SegmentForm::kSealed};
  }
  // Each piece is left more than twice the size of the next, so that a row is
  // copied only a few times.
  auto first = tail.end();
  for (size_t rows = 0; first != tail.begin(); --first) {
    const size_t live = state.parts[first[-1]].live;
    if (rows > 0 && (live > 2 * rows || live >= kTailPieceRows)) break;
    rows += live;
  }
  if (tail.end() - first < 2) return std::nullopt;
  return MergePlan{{first, tail.end()}, SegmentForm::kTail};
}

std::optional<MergePlan> PlanRewrite(const State& state,
                                     const IndexEnvironment& environment,
                                     Clock::Duration pause) {
  const Part* oldest = nullptr;
  for (const Part& part : state.parts) {
    if (NeedsRewriting(part, environment) &&
        (oldest == nullptr || part.stale_since < oldest->stale_since))
      oldest = &part;
  }
  if (oldest == nullptr) return std::nullopt;
  const size_t place = oldest - state.parts.data();
  // Updates can make a segment outgrow the room that is kept for merges.
  if (oldest->live >= 2 * kMinGraphRows && !oldest->patches.empty() &&
      MergeBytes(*oldest->segment, oldest->live, oldest->patches) +
              kMergeScratchBytes >
          IndexEnvironment::MaxMergeBytes(*environment.memory)) {
    return MergePlan{{place}, SegmentForm::kLinked, true, true};
  }
  Group group(state, environment, pause);
  group.TryAdd(place);
  // The rows that replace dead ones often have their vectors, and so links.
  for (size_t i = 0; i < state.parts.size(); ++i) {
    if (&state.parts[i] != oldest && !state.parts[i].linked()) group.TryAdd(i);
  }
  group.Absorb();
  MergePlan plan = std::move(group).Plan();
  plan.clears_dead_rows = true;
  return plan;
}

std::optional<MergePlan> PlanLinking(const State& state,
                                     const IndexEnvironment& environment,
                                     Clock::Duration pause) {
  Group unlinked(state, environment, pause);
  for (size_t i = 0; i < state.parts.size(); ++i) {
    if (!state.parts[i].linked() && !unlinked.TryAdd(i)) break;
  }
  if (pause < kBurstPause && std::ranges::any_of(state.parts, &Part::linked) &&
      unlinked.rows() * LinkedRowBytes(state.model->output_dimension()) <
          kBurstBytes) {
    return std::nullopt;
  }
  const size_t pieces = unlinked.size();
  unlinked.Absorb();
  if (unlinked.rows() >= kMinGraphRows || unlinked.size() > pieces)
    return std::move(unlinked).Plan();

  for (size_t i = state.parts.size(); i-- > 1;) {
    if (!state.parts[i].linked()) continue;
    Group group(state, environment, pause);
    group.TryAdd(i);
    group.Absorb();
    if (group.size() > 1) return std::move(group).Plan();
  }
  return std::nullopt;
}

}  // namespace nearbound
