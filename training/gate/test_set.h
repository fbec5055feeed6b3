// Withheld queries, what is known of their results, and a corpus to search.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "training/gate/ranking.h"
#include "training/supervision.h"

namespace nearbound::learner {

struct TestSet {
  // These bound the work, which is their product.
  struct Limits {
    size_t anchors;
    size_t corpus;
  };

  struct Judged {
    uint32_t result;  // A position in the corpus.
    bool similar;
    // Set if nobody judged it. `similar` is then only the likelier answer.
    std::optional<Belief> clicks;
  };

  // Goes by labels, judgements or clicks, whichever has the most anchors in
  // `withheld`. Clicks are joined by any judgements of search results.
  static TestSet Of(const Examples& examples, const Model& raw,
                    const Supervision& withheld, const Supervision& known,
                    const Limits& limits);

  bool labelled() const { return !labels.empty(); }

  // The anchor's entry in `judged`, or null.
  const Judged* Find(size_t anchor, uint32_t result) const;

  // Whether the result matches the anchor, if that is known.
  std::optional<bool> Answer(size_t anchor, uint32_t result) const;

  // Where a ranking's rank would be in the whole collection. The corpus holds
  // all that was judged, but only a sample of the rest.
  float RankInCollection(const Ranking& ranking, size_t place, size_t anchor,
                         uint32_t result) const;

  // Takes `queries_only` out of a ranking, in which the anchor has `place`.
  void FilterResults(size_t anchor, size_t place, Ranking& ranking) const;

  std::vector<uint32_t> anchors;
  std::vector<uint32_t> corpus;
  std::vector<size_t> match_counts;         // By anchor: the known ones.
  std::vector<int32_t> labels;              // By row.
  std::vector<std::vector<Judged>> judged;  // By anchor.
  bool by_clicks = false;
  // Items of the collection for each unjudged one of the corpus.
  float copies = 1;
  // Stored items that are queries and never results, as one shop's products are
  // when matched to another's. Searches filter those out, so a model gains
  // nothing by ranking them lower.
  std::vector<uint32_t> queries_only;  // Positions in the corpus.
};

// How the pairs came to be judged, which decides what they can show.
struct Judging {
  // Whether the dissimilar pairs are search results, which tell how often
  // results match.
  bool of_results = false;
  // Whether the matches were found by searching too. They then favour the model
  // that found them, unless the unjudged results are predicted.
  bool matches_from_search = false;
  // Whether most judged results are dissimilar, as when a query has one match.
  bool few_matches = false;
  // Whether few known matches are near the top at all, as with pairs drawn at
  // random from large classes.
  bool matches_far = false;
};

// Tells that from where the `baselines` rank the pairs.
Judging InterpretJudgements(std::span<const Ranking* const> baselines,
                            const TestSet& set);

}  // namespace nearbound::learner
