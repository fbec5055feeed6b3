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

  // Offers each row that has a term and reaches the floor. `offer` returns the
  // new floor, which must not fall. The higher it is, the more rows are skipped
  // unseen: this is MaxScore (Turtle and Flood, 1995), a window at a time.
  absl::Status Scan(float floor,
                    absl::FunctionRef<float(Row, float match)> offer,
                    const Workers& workers) const;

 private:
  // Fixed point, so that the order of a sum does not matter.
  using Points = uint32_t;
  struct Word {
    Postings::List list;
    float weight;  // In points.
    Points most;
    Points most_so_far;  // With the words before it.
  };
  class Window;

  Points PointsOf(const Word& word, size_t posting) const;

  const uint16_t* lengths_;
  float per_length_;
  std::vector<Word> words_;  // By ascending `most`.
};

}  // namespace nearbound
