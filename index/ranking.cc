#include "index/ranking.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace nearbound {
namespace {

constexpr auto kConsecutive = [] {
  std::array<uint32_t, Ranking::kScanBlock> picks{};
  std::iota(picks.begin(), picks.end(), 0);
  return picks;
}();

}  // namespace

auto Ranking::Nearer() const {
  return [this](Hit a, Hit b) {
    if (a.distance != b.distance) return a.distance < b.distance;
    return table_->id(a.row) < table_->id(b.row);
  };
}

void Ranking::Start(const Table& table, const Distance& distance,
                    const Goal& goal) {
  table_ = &table;
  distance_ = &distance;
  goal_ = goal;
  hits_.clear();
  queued_ = 0;
}

void Ranking::Queue(Row row) {
  if (row == goal_.excluded ||
      !(goal_.allowed ? goal_.allowed->contains(row) : table_->IsLive(row))) {
    return;
  }
  table_->PrefetchRow(row);
  queued_rows_[queued_] = row;
  queued_vectors_[queued_] = table_->vector(row);
  if (++queued_ == kQueueSize) Flush();
}

void Ranking::QueueNode(const Graph& graph, Node node) {
  for (Row row = graph.first_row[node]; row != kAbsent;
       row = graph.next_row[row]) {
    Queue(row);
  }
}

void Ranking::Flush() {
  if (queued_ == 0) return;
  float distances[kQueueSize];
  distance_->ToRows(goal_.vector, {queued_vectors_, queued_}, distances);
  for (size_t i = 0; i < queued_; ++i) {
    const Hit hit{distances[i], queued_rows_[i]};
    if (!(hit.distance <= bound())) continue;
    if (hits_.size() == goal_.k) {
      if (!Nearer()(hit, hits_.front())) continue;
      std::ranges::pop_heap(hits_, Nearer());
      hits_.pop_back();
    }
    hits_.push_back(hit);
    std::ranges::push_heap(hits_, Nearer());
  }
  queued_ = 0;
}

void Ranking::OfferRows(std::span<const Row> rows) {
  for (const Row row : rows) Queue(row);
  Flush();
}

void Ranking::OfferBeam(const Graph& graph, std::span<const Candidate> beam) {
  const Codec& codec = graph.space.codec();
  for (const Candidate candidate :
       beam.first(std::min(beam.size(), 2 * goal_.k))) {
    __builtin_prefetch(&graph.first_row[candidate.node()]);
  }
  // Each round ranks as many rows as could all be results, and so tightens the
  // limit for the next.
  for (size_t next = 0; next < beam.size();) {
    const uint32_t limit = codec.ScoreOfLength(codec.LengthOfDistance(bound()) +
                                               codec.parameters().noise);
    if (beam[next].score() > limit) return;
    const size_t end = std::min(beam.size(), next + goal_.k);
    for (; next < end && beam[next].score() <= limit; ++next) {
      QueueNode(graph, beam[next].node());
    }
    Flush();
  }
}

template <typename QueuePick>
void Ranking::Scan(const Codec& codec, const uint8_t* query,
                   const uint8_t* codes, std::span<const uint32_t> picks,
                   QueuePick queue) {
  uint32_t scores[kScanBlock];
  codec.Score(query, codes, picks, scores, Codec::Rounding::kDown);
  const uint32_t limit = codec.SafeLimit(bound());
  for (size_t i = 0; i < picks.size(); ++i) {
    if (scores[i] <= limit) [[unlikely]]
      queue(picks[i]);
  }
  Flush();
}

void Ranking::ScanNodes(const Graph& graph, const uint8_t* query,
                        std::span<const Node> nodes) {
  Scan(graph.space.codec(), query, graph.space.code(0), nodes,
       [&](Node node) { QueueNode(graph, node); });
}

void Ranking::ScanRows(const Codec& codec, const uint8_t* query,
                       const uint8_t* codes, Row first, size_t count) {
  Scan(codec, query, codes, {kConsecutive.data(), count},
       [&](uint32_t offset) { Queue(first + offset); });
}

std::span<const Hit> Ranking::Finish() {
  std::ranges::sort_heap(hits_, Nearer());
  return hits_;
}

}  // namespace nearbound
