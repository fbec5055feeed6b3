#include "training/supervision.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "training/matrix.h"

namespace nearbound::learner {
namespace {

// A labelled item is scored on all of its results, and a judged one on only
// some, so fewer of the former give as much evidence.
constexpr double kHeldOutJudgedShare = 0.2;
constexpr double kHeldOutLabelledShare = 0.1;

// By the low bits, since validation and sampling go by the order of the keys.
bool InShare(uint64_t key, double share) {
  return static_cast<uint16_t>(key) < share * 0x10000;
}

std::vector<uint32_t> JudgedAnchors(const Supervision& supervision) {
  std::vector<uint32_t> anchors;
  anchors.reserve(supervision.judgement_count());
  for (const JudgedPair& pair : supervision.pairs) {
    anchors.push_back(pair.anchor);
  }
  for (const JudgedTriplet& triplet : supervision.triplets) {
    anchors.push_back(triplet.anchor);
  }
  for (const ShownPair& pair : supervision.shown) {
    anchors.push_back(pair.anchor);
  }
  std::ranges::sort(anchors);
  anchors.erase(std::unique(anchors.begin(), anchors.end()), anchors.end());
  return anchors;
}

std::vector<uint32_t> LabelledRows(const Supervision& supervision) {
  std::vector<uint32_t> rows;
  rows.reserve(supervision.labelled.size());
  for (const LabelledRow& item : supervision.labelled) rows.push_back(item.row);
  return rows;
}

// A judgement that only mentions a withheld row goes to neither side.
Split SplitBy(const Supervision& supervision,
              const std::vector<bool>& withheld) {
  Split split;
  const auto split_pairs = [&](auto Supervision::*pairs) {
    for (const auto& pair : supervision.*pairs) {
      if (withheld[pair.anchor]) {
        (split.withheld.*pairs).push_back(pair);
      } else if (!withheld[pair.other]) {
        (split.kept.*pairs).push_back(pair);
      }
    }
  };
  split_pairs(&Supervision::pairs);
  split_pairs(&Supervision::shown);
  for (const JudgedTriplet& triplet : supervision.triplets) {
    if (withheld[triplet.anchor]) {
      split.withheld.triplets.push_back(triplet);
    } else if (!withheld[triplet.nearer] && !withheld[triplet.farther]) {
      split.kept.triplets.push_back(triplet);
    }
  }
  for (const LabelledRow& item : supervision.labelled) {
    (withheld[item.row] ? split.withheld : split.kept).labelled.push_back(item);
  }
  for (const uint32_t row : supervision.rows) {
    if (!withheld[row]) split.kept.rows.push_back(row);
  }
  return split;
}

}  // namespace

void Supervision::Append(const Supervision& other) {
  pairs.insert(pairs.end(), other.pairs.begin(), other.pairs.end());
  triplets.insert(triplets.end(), other.triplets.begin(), other.triplets.end());
  labelled.insert(labelled.end(), other.labelled.begin(), other.labelled.end());
  shown.insert(shown.end(), other.shown.begin(), other.shown.end());
}

std::vector<uint32_t> Anchors(const Supervision& supervision) {
  std::vector<uint32_t> labelled = LabelledRows(supervision);
  std::ranges::sort(labelled);
  std::vector<uint32_t> rows;
  std::ranges::set_union(JudgedAnchors(supervision), labelled,
                         std::back_inserter(rows));
  return rows;
}

Supervision UsableSupervision(const Examples& examples) {
  const auto vectors = VectorsOf(examples);
  const auto differ = [&](uint32_t a, uint32_t b) {
    return vectors.row(a) != vectors.row(b);
  };
  Supervision supervision;
  for (const JudgedPair& pair : examples.pairs) {
    if (differ(pair.anchor, pair.other)) supervision.pairs.push_back(pair);
  }
  for (const JudgedTriplet& triplet : examples.triplets) {
    if (differ(triplet.anchor, triplet.nearer) &&
        differ(triplet.anchor, triplet.farther) &&
        differ(triplet.nearer, triplet.farther)) {
      supervision.triplets.push_back(triplet);
    }
  }
  for (uint32_t row = 0; row < examples.labels.size(); ++row) {
    if (examples.labels[row] != Examples::kNoLabel) {
      supervision.labelled.push_back({row, examples.labels[row]});
    }
  }
  supervision.rows.resize(examples.size());
  std::iota(supervision.rows.begin(), supervision.rows.end(), 0);
  return supervision;
}

void SortByKey(const Examples& examples, std::vector<uint32_t>& rows) {
  std::ranges::sort(rows, {}, [&](uint32_t row) {
    return std::pair(examples.keys[row], row);
  });
}

bool WouldBeHeldOut(uint64_t key) { return InShare(key, kHeldOutJudgedShare); }

Split HoldOut(const Examples& examples, const Supervision& supervision) {
  std::vector<bool> withheld(examples.size());
  const auto withhold = [&](const std::vector<uint32_t>& rows, double share) {
    for (const uint32_t row : rows) {
      if (InShare(examples.keys[row], share)) withheld[row] = true;
    }
  };
  withhold(JudgedAnchors(supervision), kHeldOutJudgedShare);
  withhold(LabelledRows(supervision), kHeldOutLabelledShare);
  return SplitBy(supervision, withheld);
}

Split SetAsideForValidation(const Examples& examples,
                            const Supervision& supervision, size_t max_judged,
                            size_t max_labelled) {
  std::vector<bool> withheld(examples.size());
  const auto withhold = [&](std::vector<uint32_t> rows, size_t limit) {
    SortByKey(examples, rows);
    rows.resize(std::min(limit, rows.size() / 4));
    for (const uint32_t row : rows) withheld[row] = true;
  };
  withhold(JudgedAnchors(supervision), max_judged);
  withhold(LabelledRows(supervision), max_labelled);
  return SplitBy(supervision, withheld);
}

std::vector<Split> CrossFittingSplits(const Examples& examples,
                                      const Supervision& supervision,
                                      std::vector<uint32_t> anchors) {
  constexpr size_t kSplits = 4;
  if (anchors.size() < kSplits) return {};
  SortByKey(examples, anchors);
  std::vector withheld(kSplits, std::vector<bool>(examples.size()));
  for (size_t i = 0; i < anchors.size(); ++i) {
    withheld[i % kSplits][anchors[i]] = true;
  }
  std::vector<Split> splits;
  splits.reserve(kSplits);
  for (const auto& part : withheld)
    splits.push_back(SplitBy(supervision, part));
  return splits;
}

}  // namespace nearbound::learner
