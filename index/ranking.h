#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "index/graph.h"
#include "index/table.h"
#include "index/walk.h"
#include "metric/distance.h"

namespace nearbound {

struct Hit {
  float distance;
  Row row;
};

// What one query asks for.
struct Goal {
  std::span<const float> vector;
  size_t k;  // At least 1.
  float max_distance = std::numeric_limits<float>::infinity();
  const RowSet* allowed = nullptr;  // Live rows; null allows all of them.
  Row excluded = kAbsent;
};

// The best rows offered so far for one goal, by exact distance and then id. No
// row may be offered twice. Codes only ever decide which rows are looked at.
class Ranking {
 public:
  // Forgets the previous goal but keeps its memory.
  void Start(const Table& table, const Distance& distance, const Goal& goal);

  void OfferRows(std::span<const Row> rows);

  // Offers the beam's nodes, best first, until the rest are unlikely to matter.
  void OfferBeam(const Graph& graph, std::span<const Candidate> beam);

  // Offers each of `nodes` that could matter, by the codes' lower bound.
  void ScanNodes(const Graph& graph, const uint8_t* query,
                 std::span<const Node> nodes);

  // The same for `count` rows from `first` on, whose codes lie side by side.
  void ScanRows(const Codec& codec, const uint8_t* query, const uint8_t* codes,
                Row first, size_t count);

  // No farther row can enter.
  float bound() const {
    return hits_.size() < goal_.k ? goal_.max_distance : hits_.front().distance;
  }

  // Nearest first. Ends the ranking.
  std::span<const Hit> Finish();

  // The most nodes or rows that one scan call takes.
  static constexpr size_t kScanBlock = 128;

 private:
  auto Nearer() const;
  void Queue(Row row);
  void QueueNode(const Graph& graph, Node node);
  void Flush();
  template <typename QueuePick>
  void Scan(const Codec& codec, const uint8_t* query, const uint8_t* codes,
            std::span<const uint32_t> picks, QueuePick queue);

  const Table* table_ = nullptr;
  const Distance* distance_ = nullptr;
  Goal goal_{};
  std::vector<Hit> hits_;  // A heap with the farthest on top.

  // Rows wait here while their vectors are fetched.
  static constexpr size_t kQueueSize = 32;
  Row queued_rows_[kQueueSize];
  const float* queued_vectors_[kQueueSize];
  size_t queued_ = 0;
};

}  // namespace nearbound
