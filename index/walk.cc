#include "index/walk.h"

#include <algorithm>
#include <cstring>

namespace nearbound {
namespace {

// Where `candidate` belongs among `size` sorted ones. The comparisons are
// unpredictable, so none is a branch.
size_t PositionOf(Candidate candidate, const Candidate* sorted, size_t size) {
  const Candidate* low = sorted;
  for (; size > 1; size -= size / 2) {
    low = low[size / 2] < candidate ? low + size / 2 : low;
  }
  return low - sorted + (*low < candidate);
}

}  // namespace

Walker& Walker::Local() {
  thread_local Walker walker;
  return walker;
}

std::span<const Candidate> Walker::Walk(const Space& space, const Links& links,
                                        const uint8_t* query,
                                        const WalkOptions& options) {
  if (visited_.size() * 64 < links.size())
    visited_.resize(links.size() / 32 + 1);
  if (beam_.size() <= options.width) beam_.resize(options.width + 1);
  scored_ = 0;
  Candidate start(space.Score(query, links.entry()), links.entry());
  for (int level = links.level(links.entry()); level > options.level; --level) {
    WalkLevel(space, links, query, start,
              {.width = 1, .level = level, .masked = options.masked});
    start = {beam_[0].score(), beam_[0].node()};
  }
  WalkLevel(space, links, query, start, options);
  return {beam_.data(), beam_size_};
}

void Walker::WalkLevel(const Space& space, const Links& links,
                       const uint8_t* query, Candidate start,
                       const WalkOptions& options) {
  uint64_t* const visited = visited_.data();
  Candidate* const beam = beam_.data();
  const size_t width = options.width;
  const int level = options.level;
  size_t size = 1;
  size_t cursor = 0;  // No candidate before it awaits expansion.
  size_t trail_size = 0;

  const auto make_room = [&] {
    if (trail_.size() < trail_size + 2 * Links::kBaseDegree) {
      trail_.resize(2 * trail_.size() + 2 * Links::kBaseDegree);
    }
  };
  const auto visit = [&](Node node) {
    const uint64_t word = visited[node / 64];
    trail_[trail_size] = node;
    trail_size += ~word >> (node % 64) & 1;
    visited[node / 64] = word | uint64_t{1} << (node % 64);
  };
  const auto offer = [&](size_t begin, size_t end) {
    uint32_t scores[Links::kBaseDegree];
    Candidate better[Links::kBaseDegree];
    space.Score(query, {trail_.data() + begin, end - begin}, scores);
    const Candidate worst = size == width ? beam[size - 1] : Candidate(~0U, 0);
    size_t count = 0;
    for (size_t i = begin; i < end; ++i) {
      better[count] = {scores[i - begin], trail_[i]};
      count += better[count] < worst;
    }
    for (size_t i = 0; i < count; ++i) {
      const size_t at = PositionOf(better[i], beam, size);
      std::memmove(beam + at + 1, beam + at, (size - at) * sizeof(Candidate));
      beam[at] = better[i];
      size += size < width;
      cursor = std::min(cursor, at);
      const auto slots = links.Slots(better[i].node(), level);
      Prefetch(slots.data(), slots.size_bytes());
    }
  };

  make_room();
  beam[0] = start;
  visit(start.node());
  if (options.masked != kAbsent) visit(options.masked);
  size_t offered = trail_size;
  if (options.seed != kAbsent) visit(options.seed);
  while (true) {
    offer(offered, trail_size);
    offered = trail_size;
    while (cursor < size && beam[cursor].expanded()) ++cursor;
    if (cursor >= size) break;
    beam[cursor].set_expanded();
    make_room();
    for (const Node neighbor : links.Slots(beam[cursor].node(), level)) {
      if (neighbor == kAbsent) break;
      visit(neighbor);
    }
    for (size_t i = offered; i < trail_size; ++i) space.PrefetchCode(trail_[i]);
  }

  for (size_t i = 0; i < trail_size; ++i) visited[trail_[i] / 64] = 0;
  beam_size_ = size;
  scored_ += trail_size;
}

}  // namespace nearbound
