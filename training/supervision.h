// What is known about the rows of an Examples, and how it is split.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "training/examples.h"

namespace nearbound::learner {

using RowPair = std::pair<uint32_t, uint32_t>;

struct LabelledRow {
  uint32_t row;
  int32_t label;
};

// What clicks say of a pair.
struct Belief {
  // The log of how much likelier its clicks and skips are if it is a match.
  float evidence = 0;
  // That it is one, given the baselines' distances too.
  float chance = 0;
};

// A result that was shown for a query, once or many times, and never judged.
struct ShownPair {
  uint32_t anchor;
  uint32_t other;
  Belief belief;
  Provenance provenance;  // Of its first showing.
};

struct Supervision {
  std::vector<JudgedPair> pairs;
  std::vector<JudgedTriplet> triplets;
  std::vector<LabelledRow> labelled;
  // Every row whose vector may be learned from, judged or not.
  std::vector<uint32_t> rows;
  // For scoring models. Fits learn from those that are in `pairs` too, with the
  // source kClicks.
  std::vector<ShownPair> shown;

  size_t judgement_count() const { return pairs.size() + triplets.size(); }

  // Adds the judgements, labels and shown pairs of `other`.
  void Append(const Supervision& other);
};

// The rows that anchor a judgement or a shown pair, or have a label, in
// ascending order.
std::vector<uint32_t> Anchors(const Supervision& supervision);

// The labels, and the judgements but for those between equal vectors, which no
// model can change.
Supervision UsableSupervision(const Examples& examples);

// Puts rows in an order that has nothing to do with labels or the time of
// insertion.
void SortByKey(const Examples& examples, std::vector<uint32_t>& rows);

struct Split {
  Supervision kept;
  Supervision withheld;  // Without `rows`.
};

// Withholds the anchors, and labelled rows, that the verdict will rest on. That
// depends on a row's key alone, so no training ever sees them. They are kept
// out of `kept` altogether, as a future query would be.
Split HoldOut(const Examples& examples, const Supervision& supervision);

// Whether a row with this key is held out once it anchors a judgement.
bool WouldBeHeldOut(uint64_t key);

// Likewise withholds about a quarter of the anchors, to choose a recipe by, but
// no more than `max_judged` and `max_labelled`.
Split SetAsideForValidation(const Examples& examples,
                            const Supervision& supervision, size_t max_judged,
                            size_t max_labelled);

// Splits that each withhold a quarter of `anchors`; none if they are too few.
std::vector<Split> CrossFittingSplits(const Examples& examples,
                                      const Supervision& supervision,
                                      std::vector<uint32_t> anchors);

}  // namespace nearbound::learner
