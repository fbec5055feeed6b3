#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "index/rows/array.h"
#include "index/rows/numbering.h"

namespace nearbound {

// The lists of an HNSW graph, laid out for walking: a node's base list is at a
// fixed, aligned place, where Faiss would look up an offset first.
class Links {
 public:
  static constexpr size_t kBaseDegree = 32;
  static constexpr size_t kUpperDegree = 16;
  static constexpr int kMaxLevel = 6;

  // Empty lists for nodes that reach up to these levels.
  explicit Links(std::span<const uint8_t> levels);
  Links() = default;

  // A level for the node, with HNSW's geometric distribution.
  static uint8_t DrawLevel(Node node, size_t seed);

  size_t size() const { return levels_.size(); }
  int level(Node node) const { return levels_[node]; }
  size_t list_bytes() const { return base_.size_bytes() + upper_.size_bytes(); }

  // Where walks begin: a linked node of the highest level, or kAbsent.
  Node entry() const { return entry_; }
  void set_entry(Node node) { entry_ = node; }

  // A list's whole room, padded with kAbsent.
  std::span<const Node> Slots(Node node, int level) const {
    if (level == 0) return {&base_[node * kBaseDegree], kBaseDegree};
    return {&upper_[(upper_starts_[node] + level - 1) * kUpperDegree],
            kUpperDegree};
  }
  std::span<Node> Slots(Node node, int level) {
    const std::span<const Node> slots = std::as_const(*this).Slots(node, level);
    return {const_cast<Node*>(slots.data()), slots.size()};
  }

  std::span<const Node> Neighbors(Node node, int level) const {
    const std::span<const Node> slots = Slots(node, level);
    return {slots.begin(), std::ranges::find(slots, kAbsent)};
  }
  void SetNeighbors(Node node, int level, std::span<const Node> neighbors) {
    const std::span<Node> slots = Slots(node, level);
    std::fill(std::ranges::copy(neighbors, slots.begin()).out, slots.end(),
              kAbsent);
  }

  // The base lists, which are most of the bytes, and then all the rest.
  Array<Node>& base_lists() { return base_; }
  void ForEachOtherArray(auto&& visit) {
    visit(levels_);
    visit(upper_starts_);
    visit(upper_);
  }

 private:
  Array<uint8_t> levels_;
  Array<uint32_t> upper_starts_;
  Array<Node> base_;
  Array<Node> upper_;
  Node entry_ = kAbsent;
};

}  // namespace nearbound
