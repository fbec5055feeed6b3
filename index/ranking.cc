#include "index/ranking.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace nearbound {

auto Ranking::Nearer() const {
  return [this](Hit a, Hit b) {
    if (a.distance != b.distance) return a.distance < b.distance;
    return segment_->ids[a.row] < segment_->ids[b.row];
  };
}

void Ranking::Start(const SegmentContents& segment, const Distance& distance,
                    const Goal& goal) {
  segment_ = &segment;
  distance_ = &distance;
  goal_ = goal;
  hits_.clear();
  if (!leaders_.empty()) leaders_.clear();
  queued_ = 0;
}

bool Ranking::Allows(Row row) const {
  return row != goal_.excluded &&
         (goal_.allowed ? goal_.allowed->contains(row)
                        : !goal_.dead || !goal_.dead->contains(row)) &&
         (!goal_.excluded_ids ||
          !goal_.excluded_ids->contains(segment_->ids[row]));
}

void Ranking::Queue(Row row) {
  if (!Allows(row)) return;
  segment_->vectors.Prefetch(row);
  segment_->ids.Prefetch(row);
  queued_rows_[queued_] = row;
  queued_vectors_[queued_] = segment_->vectors[row].data();
  if (++queued_ == kQueueSize) Flush();
}

void Ranking::QueueNode(Node node) {
  const Graph& graph = segment_->graph;
  if (!graph.linked()) return Queue(node);
  // Spares a read of next_row where no rows share a node.
  if (graph.first_row.size() == graph.next_row.size())
    return Queue(graph.first_row[node]);
  for (Row row = graph.first_row[node]; row != kAbsent;
       row = graph.next_row[row]) {
    Queue(row);
  }
}

// Whether the row is its group's best so far. If so, the former best is
// dropped.
bool Ranking::TakesLead(Hit hit) {
  const std::string_view key = (*goal_.groups)[hit.row];
  if (key.empty()) return true;
  const auto [entry, first] = leaders_.try_emplace(key, hit);
  if (first) return true;
  if (!Nearer()(hit, entry->second)) return false;
  const Hit former = std::exchange(entry->second, hit);
  const auto place = std::ranges::lower_bound(hits_, former, Nearer());
  if (place != hits_.end() && place->row == former.row) hits_.erase(place);
  return true;
}

void Ranking::Keep(Hit hit) {
  if (goal_.groups && !TakesLead(hit)) return;
  const auto nearer = Nearer();
  if (hits_.size() == goal_.k) {
    if (!nearer(hit, farthest())) return;
    if (!sorted()) std::ranges::pop_heap(hits_, nearer);
    hits_.pop_back();
  }
  __builtin_prefetch(segment_->ids[hit.row].data());
  hits_.push_back(hit);
  if (!sorted()) {
    std::ranges::push_heap(hits_, nearer);
    return;
  }
  Hit* place = &hits_.back();
  for (; place != hits_.data() && nearer(hit, place[-1]); --place)
    *place = place[-1];
  *place = hit;
}

void Ranking::Flush() {
  if (queued_ == 0) return;
  float distances[kQueueSize];
  distance_->ToRows(goal_.vector, {queued_vectors_, queued_}, distances);
  for (size_t i = 0; i < queued_; ++i) Offer({distances[i], queued_rows_[i]});
  queued_ = 0;
}

void Ranking::OfferRows(std::span<const Row> rows) {
  for (const Row row : rows) Queue(row);
  Flush();
}

void Ranking::OfferBeam(const Scorer& scorer, std::span<const Candidate> beam) {
  const Graph& graph = segment_->graph;
  for (const Candidate candidate :
       beam.first(std::min(beam.size(), 2 * goal_.k))) {
    __builtin_prefetch(&graph.first_row[candidate.node()]);
  }
  // Each round ranks as many rows as could all be results, and so tightens the
  // limit for the next.
  for (size_t next = 0; next < beam.size();) {
    const uint32_t limit = scorer.LikelyLimit(bound());
    if (beam[next].score() > limit) return;
    const size_t end = std::min(beam.size(), next + goal_.k);
    for (; next < end && beam[next].score() <= limit; ++next) {
      QueueNode(beam[next].node());
    }
    Flush();
  }
}

void Ranking::ScanNodes(const Scorer& scorer, std::span<const Node> nodes) {
  const Space& space = segment_->graph.space;
  uint32_t scores[kScanBlock];
  scorer.Score(space, nodes, scores, Codec::Rounding::kDown);
  const uint32_t limit = scorer.SafeLimit(bound());
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (scores[i] <= limit) [[unlikely]]
      QueueNode(nodes[i]);
  }
  Flush();
}

std::span<const Hit> Ranking::Finish() {
  if (!sorted()) std::ranges::sort_heap(hits_, Nearer());
  return hits_;
}

}  // namespace nearbound
