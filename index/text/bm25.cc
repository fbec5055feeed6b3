#include "index/text/bm25.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/status.h"

namespace nearbound {
namespace {

constexpr float kK1 = 1.2F;
constexpr float kB = 0.75F;
constexpr float kBase = kK1 * (1 - kB);
// A float holds every sum of points exactly.
constexpr float kPointsPerMatch = 1 << 23;
constexpr size_t kWindowRows = 4096;
constexpr size_t kWindowsBetweenChecks = 64;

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
    : lengths_(postings.lengths()), per_length_(kK1 * kB / query.mean_length) {
  words_.reserve(query.words.size());
  for (const auto& [term, rarity] : query.words) {
    const Postings::List list = postings.Find(term);
    if (list.rows.empty()) continue;
    const float weight = kPointsPerMatch * rarity / query.total_weight;
    const float most = weight / (1 + kBase / list.peak.count +
                                 per_length_ * list.peak.length_per_count);
    // With room for rounding.
    words_.push_back({list, weight, static_cast<Points>(most) + 8});
  }
  std::ranges::sort(words_, {}, &Word::most);
  for (Points sum = 0; Word & word : words_)
    word.most_so_far = sum += word.most;
}

KeywordScorer::Points KeywordScorer::PointsOf(const Word& word,
                                              size_t posting) const {
  const float count = word.list.counts[posting];
  const float length = lengths_[word.list.rows[posting]];
  return 1 + static_cast<int32_t>(word.weight * count /
                                  (count + kBase + per_length_ * length));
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

// The candidates among some consecutive rows.
class KeywordScorer::Window {
 public:
  struct Candidate {
    Row row;
    Points points;
  };

  explicit Window(const KeywordScorer& scorer)
      : scorer_(scorer), words_(scorer.words_), next_(words_.size()) {}

  // Moves on to the next rows that have one of the words from `first` on, and
  // sums those words' points. False if there are none.
  bool Gather(size_t first) {
    Row start = kAbsent;
    for (size_t w = first; w < words_.size(); ++w) {
      if (next_[w] < words_[w].list.rows.size())
        start = std::min(start, words_[w].list.rows[next_[w]]);
    }
    for (size_t w = first; w < words_.size(); ++w) {
      const std::span<const Row> rows = words_[w].list.rows;
      size_t p = next_[w];
      for (; p < rows.size() && rows[p] - start < kWindowRows; ++p) {
        const Row place = rows[p] - start;
        sums_[place] += scorer_.PointsOf(words_[w], p);
        used_[place / 64] |= uint64_t{1} << place % 64;
      }
      next_[w] = p;
    }
    count_ = 0;
    for (Row block = 0; block < used_.size(); ++block) {
      for (uint64_t& bits = used_[block]; bits != 0; bits &= bits - 1) {
        const Row place = 64 * block + std::countr_zero(bits);
        candidates_[count_++] = {start + place, std::exchange(sums_[place], 0)};
      }
    }
    return count_ > 0;
  }

  // Drops the candidates that cannot reach `floor` with the words up to `w`,
  // and gives the others that word's points.
  void LookUp(size_t w, Points floor) {
    const Word& word = words_[w];
    const size_t before = std::exchange(count_, 0);
    for (size_t i = 0; i < before; ++i) {
      candidates_[count_] = candidates_[i];
      count_ += candidates_[i].points + word.most_so_far >= floor;
    }
    const std::span<const Row> rows = word.list.rows;
    size_t& p = next_[w];
    for (Candidate& candidate : candidates()) {
      p = Gallop(rows, p, candidate.row);
      if (p < rows.size() && rows[p] == candidate.row)
        candidate.points += scorer_.PointsOf(word, p);
    }
  }

  std::span<Candidate> candidates() { return {candidates_.data(), count_}; }

 private:
  const KeywordScorer& scorer_;
  const std::span<const Word> words_;
  std::vector<size_t> next_;  // By word: its first posting that is not passed.
  std::array<Points, kWindowRows> sums_ = {};
  std::array<uint64_t, kWindowRows / 64> used_ = {};
  std::array<Candidate, kWindowRows> candidates_;
  size_t count_ = 0;
};

absl::Status KeywordScorer::Scan(float floor,
                                 absl::FunctionRef<float(Row, float)> offer,
                                 const Workers& workers) const {
  if (words_.empty()) return absl::OkStatus();
  const auto in_points = [](float match) {
    return static_cast<Points>(std::max(match, 0.0F) * kPointsPerMatch);
  };
  Points least = in_points(floor);
  Window window(*this);
  // The words before this one cannot lift a row to the floor by themselves.
  size_t first = 0;
  for (size_t windows = 1;; ++windows) {
    if (windows % kWindowsBetweenChecks == 0) RETURN_IF_ERROR(workers.Check());
    while (first < words_.size() && words_[first].most_so_far < least) ++first;
    if (!window.Gather(first)) return absl::OkStatus();
    for (size_t w = first; w-- > 0;) window.LookUp(w, least);
    for (const auto [row, points] : window.candidates()) {
      if (points >= least)
        least = in_points(offer(row, points / kPointsPerMatch));
    }
  }
}

}  // namespace nearbound
