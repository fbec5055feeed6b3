#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "index/codes/scorer.h"
#include "index/graph/links.h"

namespace nearbound {

// A node and its score, ordered by score and then node in one comparison.
class Candidate {
 public:
  Candidate() = default;
  Candidate(uint32_t score, Node node)
      : bits_(uint64_t{score} << 32 | node << 1) {}

  uint32_t score() const { return bits_ >> 32; }
  Node node() const { return static_cast<uint32_t>(bits_) >> 1; }
  bool operator<(Candidate other) const { return bits_ < other.bits_; }

  bool expanded() const { return bits_ & 1; }
  void set_expanded() { bits_ |= 1; }

 private:
  uint64_t bits_;  // Unset by default, so that a scratch array costs nothing.
};

// The walk ends when it has expanded the best `width` candidates, and any of
// the best `max_width` that lie within `reach` times the `depth`-th one's
// length, or that the codes cannot tell from it.

struct WalkOptions {
  // For the `depth` nearest nodes. One number, from 1 up, sets how hard to try.
  // Most of the work goes to the reach, so an easy query stops early and a hard
  // one, with many nodes about as near as its results, goes on. A dot
  // product has no lengths to compare, so there it all goes to the width.
  static WalkOptions ForEffort(const Codec& codec, size_t depth, double effort);

  size_t width;
  size_t max_width = width;
  size_t depth = width;  // At most `width`.
  double reach = 1;
  size_t upper_width = 1;  // On the levels above `level`; at most `width`.
  int level = 0;           // Where to stop descending.
  Node masked = kAbsent;   // A node to treat as missing; not the entry.
  Node seed = kAbsent;     // A further node to start from on that level.
  // Whether to expand a candidate before the previous one's neighbours are
  // scored, which hides the wait for memory. Without it the order is Faiss's.
  bool look_ahead = true;
};

// Best-first search over a graph. It owns the scratch space, which it clears in
// time proportional to the walk, not the graph.
class Walker {
 public:
  // The calling thread's walker.
  static Walker& Local();

  // The nearest nodes found, best first, valid until the next walk.
  std::span<const Candidate> Walk(const Space& space, const Links& links,
                                  const Scorer& scorer,
                                  const WalkOptions& options);

  // How many nodes the last walk scored.
  size_t scored() const { return scored_; }

 private:
  // Starts from the beam.
  void WalkLevel(const Space& space, const Links& links, const Scorer& scorer,
                 const WalkOptions& options);

  std::vector<uint64_t> visited_;  // A bit for each node; zero between walks.
  std::vector<Node> trail_;        // The visited nodes, in order.
  std::vector<Candidate> beam_;    // Sorted.
  size_t beam_size_ = 0;
  size_t scored_ = 0;
};

}  // namespace nearbound
