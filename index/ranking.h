#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "index/filter/group_keys.h"
#include "index/graph/walk.h"
#include "index/segment.h"
#include "metric/distance.h"

namespace nearbound {

struct Hit {
  float distance;
  Row row;
};

// What one query asks of one segment.
struct Goal {
  std::span<const float> vector;
  size_t k = 1;  // At least 1.
  float max_distance = std::numeric_limits<float>::infinity();
  const RowSet* allowed = nullptr;  // If set, no other row may be a result.
  const RowSet* dead = nullptr;
  Row excluded = kAbsent;
  const absl::flat_hash_set<std::string_view>* excluded_ids = nullptr;
  const GroupKeys* groups = nullptr;  // If set, each keeps only its best row.
};

// The best rows offered so far for one goal, by exact distance and then id. No
// row may be offered twice. Codes only ever decide which rows are looked at.
class Ranking {
 public:
  // Forgets the previous goal but keeps its memory.
  void Start(const SegmentContents& segment, const Distance& distance,
             const Goal& goal);

  void OfferRows(std::span<const Row> rows);

  // Whether the goal allows the row as a result.
  bool Allows(Row row) const;

  // For an allowed row that is ranked by something else than its distance.
  void Offer(Hit hit) {
    if (hit.distance <= bound()) Keep(hit);
  }

  // Offers the beam's nodes, best first, until the rest are unlikely to matter.
  void OfferBeam(const Scorer& scorer, std::span<const Candidate> beam);

  // Offers each of `nodes` that could matter, by the codes' lower bound.
  // Without links, the nodes are the rows.
  void ScanNodes(const Scorer& scorer, std::span<const Node> nodes);

  bool empty() const { return hits_.empty(); }

  // No farther row can enter.
  float bound() const {
    return hits_.size() < goal_.k ? goal_.max_distance : farthest().distance;
  }

  // Nearest first. Ends the ranking.
  std::span<const Hit> Finish();

  // The most nodes that one scan call takes.
  static constexpr size_t kScanBlock = 128;

 private:
  auto Nearer() const;
  void Queue(Row row);
  void QueueNode(Node node);
  bool TakesLead(Hit hit);
  void Keep(Hit hit);
  void Flush();

  // A walk offers rows nearly in order, which is the worst case of a heap and
  // the best of an insertion sort.
  bool sorted() const { return goal_.k <= 128 || goal_.groups != nullptr; }
  Hit farthest() const { return sorted() ? hits_.back() : hits_.front(); }

  const SegmentContents* segment_ = nullptr;
  const Distance* distance_ = nullptr;
  Goal goal_{};
  std::vector<Hit> hits_;  // Sorted, or else a heap with the farthest on top.
  absl::flat_hash_map<std::string_view, Hit> leaders_;  // By group.

  // Rows wait here while their vectors are fetched.
  static constexpr size_t kQueueSize = 32;
  Row queued_rows_[kQueueSize];
  const float* queued_vectors_[kQueueSize];
  size_t queued_ = 0;
};

}  // namespace nearbound
