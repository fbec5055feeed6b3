#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace nearbound {

// Where a judgement came from, which tells how it was selected.
enum class JudgementSource {
  kUploaded,
  kSearchFeedback,
  kSuggested,
  kClicks,  // Nobody judged it; the learner inferred it from searches.
};

struct Provenance {
  JudgementSource source = JudgementSource::kUploaded;
  int64_t proposed_by = 0;  // The version of the model that brought it up.
};

// The ends are row numbers in Examples::vectors. No two pairs join the same
// rows; the ends of one may be equal rows or equal vectors.
struct JudgedPair {
  uint32_t anchor;
  uint32_t other;
  bool similar;
  Provenance provenance;

  bool inferred() const {
    return provenance.source == JudgementSource::kClicks;
  }
};

struct JudgedTriplet {
  uint32_t anchor;
  uint32_t nearer;
  uint32_t farther;
  Provenance provenance;
};

// One search as a person saw it.
struct ClickedSearch {
  static constexpr uint32_t kGone = UINT32_MAX;

  struct Result {
    uint32_t row;  // kGone for an item that was deleted or not loaded.
    bool clicked;
  };

  uint32_t query;
  std::vector<Result> shown;  // In order.
  int64_t model_version = 0;  // The live one then.
  bool interleaved = false;   // If so, some results were a candidate's.
};

// What is known about a collection: a bounded sample of its items, which holds
// every item that is named here, and the supervision.
struct Examples {
  static constexpr int32_t kNoLabel = -1;

  size_t dimension = 0;
  // Raw rows: `item_count` stored items, then the judgements' inline vectors.
  std::vector<float> vectors;
  size_t item_count = 0;
  size_t collection_size = 0;  // Of which the items are a sample.
  // For each row, a well-mixed hash of its id or inline vector that never
  // changes. Holding out by it keeps the same rows out of every training.
  std::vector<uint64_t> keys;

  std::vector<JudgedPair> pairs;
  std::vector<JudgedTriplet> triplets;
  std::vector<ClickedSearch> searches;  // Newest first.
  // Empty, or for each row its class, counted from 0, or kNoLabel.
  std::vector<int32_t> labels;

  // Whether the collection has keyword search.
  bool learns_keyword_weight = false;
  // Gives each row its match with one query's keywords. Thread-safe.
  using Keywords = std::function<void(std::span<float> by_row)>;
  // Empty, or for each row its own; null if it is not searched for by a text.
  std::vector<Keywords> keywords;

  size_t size() const { return keys.size(); }
  bool HasKeywords(uint32_t row) const {
    return !keywords.empty() && keywords[row];
  }
};

}  // namespace nearbound
