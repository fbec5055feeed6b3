#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "training/matrix.h"
#include "training/options.h"
#include "training/supervision.h"

namespace nearbound::learner {

struct Batch {
  // The anchors, then the candidates: a similar row for each anchor, then a
  // dissimilar one for each that has any, then the hard negatives.
  std::vector<uint32_t> rows;
  Matrix relations;  // Anchors × candidates, as ComputeLoss takes them.

  size_t anchor_count() const { return relations.rows(); }
};

// One anchor's part of a batch.
struct Draft {
  uint32_t anchor;
  uint32_t similar;
  std::optional<uint32_t> dissimilar;
};

// What a fit has found among the nearest rows under its model so far.
struct Mined {
  std::vector<Draft> drafts;
  // By anchor: its nearest items that are not known to be similar to it.
  absl::flat_hash_map<uint32_t, std::vector<uint32_t>> rivals;
};

// Draws batches from pairs, triplets and classes alike. Thread-safe.
class BatchSource {
 public:
  // `supervision` must outlive this.
  BatchSource(const Examples& examples, const Supervision& supervision);

  // Whether nothing is similar to anything, so that Draw must not be called.
  bool empty() const { return evidence() == 0; }

  // How many independent statements of similarity there are to learn from.
  size_t evidence() const {
    return grouped_.size() + supervision_.triplets.size();
  }

  const Supervision& supervision() const { return supervision_; }
  uint32_t group(uint32_t row) const { return groups_[row]; }
  bool is_item(uint32_t row) const { return row < item_count_; }

  // The size of the median row's group, among the rows that have a match.
  size_t TypicalGroupSize() const;

  // Up to `count` of the pairs that a fit of `recipe` takes to be similar.
  std::vector<RowPair> SimilarPairs(const Recipe& recipe, size_t count,
                                    Random& random) const;

  // Adds what an anchor's `nearest` rows, nearest first, have to teach. Among
  // labelled rows that is the hard cases: the nearest of its own class against
  // the nearest of others. Any other anchor is taken to be like its nearest.
  void MineNeighbors(uint32_t anchor, std::span<const uint32_t> nearest,
                     std::vector<Draft>& mined) const;

  // `mined` fills the recipe's neighbour share and gives its hard negatives.
  void Draw(const Recipe& recipe, const Mined& mined, Random& random,
            Batch& batch) const;

 private:
  Draft DrawSupervised(const Recipe& recipe, Random& random) const;
  void Relate(const Recipe& recipe, std::span<const Draft> drafts,
              Batch& batch) const;

  const Supervision& supervision_;
  size_t item_count_;
  std::vector<uint32_t> groups_;
  std::vector<bool> labelled_;
  std::vector<uint32_t> grouped_;  // Rows in a group of two or more.
  std::vector<RowPair> matches_;   // Similar pairs, each with its query first.
  // Indexed by row.
  std::vector<std::vector<uint32_t>> dissimilar_;
  // Indexed by group.
  std::vector<std::vector<uint32_t>> members_;
  std::vector<std::vector<uint32_t>> outsiders_;
};

}  // namespace nearbound::learner
