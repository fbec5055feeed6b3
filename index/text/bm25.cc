#include "index/text/bm25.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/status.h"
#include "index/text/columns.h"

namespace nearbound {
namespace {

// A float holds every sum of points exactly.
constexpr float kPointsPerMatch = 1 << 23;
constexpr float kWeightOfQuery = 1 << 15;
constexpr size_t kWindowRows = 8192;
constexpr size_t kWindowsBetweenChecks = 16;

// The first position from `from` on whose row is at least `row`.
size_t Gallop(std::span<const Row> rows, size_t from, Row row) {
  constexpr size_t kStep = 16;
  size_t step = kStep;
  while (from + step < rows.size() && rows[from + step] < row)
    from += std::exchange(step, 2 * step);
  for (; step > kStep; step /= 2) {
    if (from + step / 2 < rows.size() && rows[from + step / 2] < row)
      from += step / 2;
  }
  if (from + kStep > rows.size())
    return std::ranges::lower_bound(rows.subspan(from), row) - rows.begin();
  uint32_t below = 0;
#pragma omp simd reduction(+ : below)
  for (size_t i = 0; i < kStep; ++i) below += rows[from + i] < row ? 1 : 0;
  return from + below;
}

}  // namespace

KeywordQuery::KeywordQuery(std::vector<Term> terms,
                           std::span<const Postings* const> collection) {
  double texts = 0;
  double length = 0;
  for (const Postings* postings : collection) {
    texts += postings->text_count();
    length += postings->total_length();
  }
  if (texts > 0) mean_length = length / texts;
  std::ranges::sort(terms);
  for (auto next = terms.begin(); next != terms.end();) {
    const auto first =
        std::exchange(next, std::upper_bound(next, terms.end(), *next));
    double having = 0;
    for (const Postings* postings : collection)
      having += postings->Find(*first).rows.size();
    if (having == 0) continue;
    const float rarity = std::log1p((texts - having + 0.5) / (having + 0.5));
    words.push_back({*first, rarity * (next - first)});
    total_weight += words.back().weight;
  }
}

KeywordScorer::KeywordScorer(const Postings& postings,
                             const KeywordQuery& query)
    : postings_(postings), mean_length_(query.mean_length) {
  words_.reserve(query.words.size());
  for (const auto& [term, rarity] : query.words) {
    const Postings::List list = postings.Find(term);
    if (list.rows.empty()) continue;
    const float share = rarity / query.total_weight;
    const uint16_t weight = std::ceil(kWeightOfQuery * share);
    words_.push_back({list, share, weight, Weigh(weight, list.peak)});
  }
  std::ranges::sort(words_, {}, &Word::most);
}

KeywordScorer::Points KeywordScorer::PointsOf(const Word& word,
                                              size_t posting) const {
  return 1 + static_cast<int32_t>(
                 kPointsPerMatch * word.share *
                 Saturation(word.list.counts[posting],
                            postings_.lengths()[word.list.rows[posting]],
                            mean_length_));
}

uint16_t KeywordScorer::BarFor(float floor) const {
  // A greater mean length raises no saturation by more than its own factor.
  const float shrink = std::min(1.0F, postings_.mean_length() / mean_length_);
  const float rounding = 2 + words_.size() * kWeightOfQuery / kPointsPerMatch;
  return std::clamp(
      floor * shrink * kWeightOfQuery * Postings::kFullImpact / 256 - rounding,
      0.0F, kWeightOfQuery);
}

float KeywordScorer::MatchOf(Row row) const {
  Points points = 0;
  for (const Word& word : words_) {
    const auto found = std::ranges::lower_bound(word.list.rows, row);
    if (found != word.list.rows.end() && *found == row)
      points += PointsOf(word, found - word.list.rows.begin());
  }
  return points / kPointsPerMatch;
}

// Some consecutive rows, and the sums of their weighed impacts.
class KeywordScorer::Window {
 public:
  explicit Window(const KeywordScorer& scorer)
      : scorer_(scorer),
        words_(scorer.words_),
        summed_(words_.size()),
        scored_(words_.size()) {}

  // Moves on to the next rows that may have one of the words from `first` on.
  // False if there are none.
  bool Advance(size_t first) {
    const Row passed = start_ + size_;
    const Row rows = scorer_.postings_.lengths().size();
    start_ = rows;
    for (size_t w = first; w < words_.size(); ++w) {
      const Postings::List& list = words_[w].list;
      if (list.column != nullptr) {
        start_ = passed;
      } else if (summed_[w] < list.rows.size()) {
        start_ = std::min(start_, list.rows[summed_[w]]);
      }
    }
    size_ = std::min<size_t>(kWindowRows, rows - start_);
    if (size_ == 0) return false;
    std::fill_n(sums_.begin(), size_ + kColumnPadding, 0);
    for (size_t w = 0; w < words_.size(); ++w) Add(w);
    return true;
  }

  // The first row from `from` on whose sum is above `bar`, or one past these.
  Row Find(Row from, uint16_t bar) const {
    return start_ + FindAbove(sums_.data(), from - start_, size_, bar);
  }
  Row begin() const { return start_; }
  Row end() const { return start_ + size_; }

  // As MatchOf, for ascending rows.
  float Score(Row row) {
    Points points = 0;
    for (size_t w = 0; w < words_.size(); ++w) {
      const Postings::List& list = words_[w].list;
      if (list.column != nullptr && list.column[row] == 0) continue;
      const size_t p = scored_[w] = Gallop(list.rows, scored_[w], row);
      if (p < list.rows.size() && list.rows[p] == row)
        points += scorer_.PointsOf(words_[w], p);
    }
    return points / kPointsPerMatch;
  }

 private:
  void Add(size_t w) {
    const Postings::List list = words_[w].list;
    const uint16_t weight = words_[w].weight;
    if (list.column != nullptr)
      return AddColumn(list.column + start_, weight, size_, sums_.data());
    const size_t start = start_;
    const size_t end = start + size_;
    size_t p = summed_[w];
    if (p < list.rows.size() && list.rows[p] < start)
      p = Gallop(list.rows, p, start);
    scored_[w] = p;
    for (; p < list.rows.size() && list.rows[p] < end; ++p) {
      uint16_t& sum = sums_[list.rows[p] - start];
      sum =
          std::min<uint32_t>(sum + Weigh(weight, list.impacts[p]), UINT16_MAX);
    }
    summed_[w] = p;
  }

  const KeywordScorer& scorer_;
  const std::span<const Word> words_;
  // By word: its first posting that is not passed.
  std::vector<size_t> summed_;
  std::vector<size_t> scored_;
  Row start_ = 0;
  Row size_ = 0;
  alignas(64) std::array<uint16_t, kWindowRows + kColumnPadding> sums_;
};

absl::Status KeywordScorer::Scan(float floor,
                                 absl::FunctionRef<bool(Row)> allows,
                                 absl::FunctionRef<float(Row, float)> offer,
                                 const Workers& workers) const {
  Window window(*this);
  uint16_t bar = BarFor(floor);
  // The words before `first` cannot lift a row over the bar by themselves.
  size_t first = 0;
  uint32_t light = 0;
  for (size_t windows = 1;; ++windows) {
    if (windows % kWindowsBetweenChecks == 0) RETURN_IF_ERROR(workers.Check());
    while (first < words_.size() && light + words_[first].most <= bar)
      light += words_[first++].most;
    if (!window.Advance(first)) return absl::OkStatus();
    for (Row row = window.Find(window.begin(), bar); row < window.end();
         row = window.Find(row + 1, bar)) {
      if (!allows(row)) continue;
      if (const float match = window.Score(row); match >= floor)
        bar = BarFor(floor = offer(row, match));
    }
  }
}

}  // namespace nearbound
