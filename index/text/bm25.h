// Okapi BM25 (Robertson and Zaragoza, 2009), with Lucene's formula and
// constants.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/workers.h"
#include "index/text/postings.h"

namespace nearbound {

// A query's terms, weighted by how rare they are in a collection.
struct KeywordQuery {
  struct Word {
    Term term;
    float weight;
  };

  // Terms that no text has are left out. As in Lucene, dead rows count until a
  // merge drops them.
  KeywordQuery(std::vector<Term> terms,
               std::span<const Postings* const> collection);

  std::vector<Word> words;
  float total_weight = 0;  // Which no text's BM25 score reaches.
  float mean_length = 1;
};

// Gives one segment's rows their **match**: the BM25 score over the query's
// total weight, from 0 to below 1. Equal texts get equal matches, to the last
// bit. The postings must outlive it.
class KeywordScorer {
 public:
  KeywordScorer(const Postings& postings, const KeywordQuery& query);

  float MatchOf(Row row) const;

  // Offers each allowed row that has a term and reaches the floor. `offer`
  // returns the new floor, which must not fall. It sums impacts for a window of
  // rows, and scores only the rows whose sums are high enough. As in MaxScore
  // (Turtle and Flood, 1995), windows with only light words are skipped.
  absl::Status Scan(float floor, absl::FunctionRef<bool(Row)> allows,
                    absl::FunctionRef<float(Row, float match)> offer,
                    const Workers& workers) const;

 private:
  // Fixed point, so that the order of a sum does not matter.
  using Points = uint32_t;
  struct Word {
    Postings::List list;
    float share;      // Of the query's weight.
    uint16_t weight;  // The same for Weigh.
    uint32_t most;    // Its peak, weighed.
  };
  class Window;

  Points PointsOf(const Word& word, size_t posting) const;
  // A row whose weighed impacts sum to no more cannot reach `floor`.
  uint16_t BarFor(float floor) const;

  const Postings& postings_;
  const float mean_length_;
  std::vector<Word> words_;  // By ascending `most`.
};

}  // namespace nearbound
