#include "index/graph/walk.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace nearbound {
namespace {

// While the best few candidates keep changing, looking ahead would expand nodes
// that are about to be left behind.
constexpr size_t kSettledCandidates = 3;

// Where `candidate` belongs among `size` sorted ones. The comparisons are
// unpredictable, so none is a branch.
size_t PositionOf(Candidate candidate, const Candidate* sorted, size_t size) {
  const Candidate* low = sorted;
  for (; size > 1; size -= size / 2) {
    low = low[size / 2] < candidate ? low + size / 2 : low;
  }
  return low - sorted + (*low < candidate);
}

// From this length, moving the beam costs more than sorting what enters it.
constexpr size_t kLongBeam = 128;

// Adds `entering`, which is sorted, to `size` sorted candidates, moving each of
// those at most once. Returns the place of the first that entered.
[[gnu::always_inline]] inline size_t Merge(std::span<const Candidate> entering,
                                           Candidate* beam, size_t size) {
  for (size_t i = entering.size(); i-- > 0;) {
    const size_t at = size == 0 ? 0 : PositionOf(entering[i], beam, size);
    std::memmove(beam + at + i + 1, beam + at, (size - at) * sizeof(Candidate));
    beam[at + i] = entering[i];
    size = at;
  }
  return size;
}

}  // namespace

WalkOptions WalkOptions::ForEffort(const Codec& codec, size_t depth,
                                   double effort) {
  if (codec.distance().is_dot()) {
    // Products have many local peaks, so the walk comes down at several places.
    const auto width = static_cast<size_t>(depth * (1 + effort / 4));
    return {.width = width,
            .max_width = 2 * (depth + width),
            .depth = depth,
            .upper_width = 1 + width / 4};
  }
  return {.width = depth + static_cast<size_t>(effort),
          .max_width = 4 * depth + static_cast<size_t>(32 * effort),
          .depth = depth,
          .reach = 1 + 0.02 * std::log2(effort)};
}

Walker& Walker::Local() {
  thread_local Walker walker;
  return walker;
}

std::span<const Candidate> Walker::Walk(const Space& space, const Links& links,
                                        const Scorer& scorer,
                                        const WalkOptions& options) {
  if (visited_.size() * 64 < links.size())
    visited_.resize(links.size() / 32 + 1);
  beam_.resize(std::max(beam_.size(), options.max_width + Links::kBaseDegree));
  scored_ = 0;
  const Node entry = links.entry();
  uint32_t score = 0;
  scorer.Score(space, {&entry, 1}, &score);
  beam_[0] = {score, entry};
  beam_size_ = 1;
  for (int level = links.level(entry); level > options.level; --level) {
    WalkLevel(space, links, scorer,
              {.width = options.upper_width,
               .level = level,
               .masked = options.masked});
  }
  WalkLevel(space, links, scorer, options);
  return {beam_.data(), beam_size_};
}

void Walker::WalkLevel(const Space& space, const Links& links,
                       const Scorer& scorer, const WalkOptions& options) {
  uint64_t* const visited = visited_.data();
  Candidate* const beam = beam_.data();
  const size_t width = options.width;
  const size_t max_width = options.max_width;
  const int level = options.level;
  const Node nodes = links.size();
  Node* trail = trail_.data();
  size_t trail_size = 0;
  size_t size = beam_size_;
  size_t cursor = 0;      // No candidate before it awaits expansion.
  uint32_t in_reach = 0;  // The highest score that is.

  const auto make_room = [&] {
    if (trail_.size() < trail_size + Links::kBaseDegree) [[unlikely]] {
      trail_.resize(2 * trail_.size() + Links::kBaseDegree);
      trail = trail_.data();
    }
  };
  const auto visit = [&](Node node) {
    const uint64_t word = visited[node / 64];
    trail[trail_size] = node;
    trail_size += ~word >> (node % 64) & 1;
    visited[node / 64] = word | uint64_t{1} << (node % 64);
  };
  const auto offer = [&](size_t begin, size_t end) {
    uint32_t scores[Links::kBaseDegree];
    Candidate better[Links::kBaseDegree];
    scorer.Score(space, {trail + begin, end - begin}, scores);
    Candidate bar(~0U, 0);
    if (size >= width) bar = std::max(beam[width - 1], Candidate(in_reach, 0));
    if (size == max_width) bar = std::min(bar, beam[size - 1]);
    size_t count = 0;
    for (size_t i = begin; i < end; ++i) {
      const Candidate candidate(scores[i - begin], trail[i]);
      better[count] = candidate;
      count += candidate < bar;
    }
    for (size_t i = 0; i < count; ++i) {
      const auto slots = links.Slots(better[i].node(), level);
      Prefetch(slots.data(), slots.size_bytes());
    }
    size_t first_changed = size;
    if (size >= kLongBeam && count > 1) {
      std::sort(better, better + count);
      first_changed = Merge({better, count}, beam, size);
      size = std::min(size + count, max_width);
    } else {
      for (size_t i = 0; i < count; ++i) {
        first_changed =
            std::min(first_changed, Merge({better + i, 1}, beam, size));
        size += size < max_width;
      }
    }
    cursor = std::min(cursor, first_changed);
    if (max_width > width && first_changed < options.depth &&
        size >= options.depth) {
      const Candidate last = beam[options.depth - 1];
      in_reach =
          scorer.Reach(last.score(), space.code(last.node()), options.reach);
    }
    while (size > width && beam[size - 1].score() > in_reach) --size;
  };

  for (Candidate& start : std::span(beam, size)) {
    make_room();
    start = {start.score(), start.node()};  // Not expanded on this level.
    visit(start.node());
  }
  if (options.masked != kAbsent) visit(options.masked);
  size_t offered = trail_size;
  if (options.seed != kAbsent) visit(options.seed);
  while (true) {
    const size_t fetched = trail_size;
    const bool idle = offered == fetched;
    while (cursor < size && beam[cursor].expanded()) ++cursor;
    if (cursor < size &&
        (idle || (options.look_ahead && cursor >= kSettledCandidates))) {
      beam[cursor].set_expanded();
      make_room();
      for (const Node neighbor : links.Slots(beam[cursor].node(), level)) {
        // kAbsent, or damage in a file that is not yet checked.
        if (neighbor >= nodes) break;
        visit(neighbor);
      }
      for (size_t i = fetched; i < trail_size; ++i)
        space.PrefetchCode(trail[i]);
    } else if (idle) {
      break;
    }
    if (!idle) offer(offered, fetched);
    offered = fetched;
  }

  for (size_t i = 0; i < trail_size; ++i) visited[trail[i] / 64] = 0;
  beam_size_ = size;
  scored_ += trail_size;
}

}  // namespace nearbound
