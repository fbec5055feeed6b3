#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "index/rows/array.h"
#include "index/rows/numbering.h"
#include "index/text/analyzer.h"

namespace nearbound {

// How much of a term's weight BM25 gives to a text, from 0 to below 1.
inline float Saturation(float count, float length, float mean_length) {
  constexpr float kK1 = 1.2F;
  constexpr float kB = 0.75F;
  return count / (count + kK1 * (1 - kB + kB * length / mean_length));
}

// For each term, the rows of a segment whose texts have it. Immutable.
class Postings {
 public:
  // An **impact** is a Saturation under this segment's mean length, in parts of
  // this and rounded up.
  static constexpr float kFullImpact = 255;

  struct List {
    std::span<const Row> rows;        // Ascending.
    const uint8_t* counts = nullptr;  // How often each has the term.
    const uint8_t* impacts = nullptr;
    uint8_t peak = 0;  // The greatest impact.
    // Of a common term: the impacts by row, with 0 for none, and then padding.
    const uint8_t* column = nullptr;
  };

  // Of a collection without text.
  Postings() = default;

  // From each row's terms.
  explicit Postings(std::span<const std::vector<Term>> texts);

  // The sources' new rows must ascend, within each and from one to the next.
  Postings(std::span<const Renumbered<Postings>> sources, size_t row_count);

  // About what a text of this size adds.
  static size_t BytesFor(size_t text_bytes) { return 3 * text_bytes; }

  List Find(Term term) const;
  const Array<uint16_t>& lengths() const { return lengths_; }  // By row.

  // The rows that have any term, and the sum of their lengths.
  uint64_t text_count() const { return totals_.empty() ? 0 : totals_[0]; }
  uint64_t total_length() const { return totals_.empty() ? 0 : totals_[1]; }
  float mean_length() const {
    return static_cast<float>(total_length()) /
           std::max<uint64_t>(text_count(), 1);
  }

  void ForEachArray(auto&& visit) {
    visit(terms_);
    visit(ends_);
    visit(peaks_);
    visit(rows_);
    visit(counts_);
    visit(impacts_);
    visit(common_);
    visit(columns_);
    visit(lengths_);
    visit(totals_);
  }

 private:
  class Builder;

  List ListAt(size_t i) const;

  // By term, in ascending order.
  Array<Term> terms_;
  Array<uint32_t> ends_;
  Array<uint8_t> peaks_;
  // The terms' lists, end to end.
  Array<Row> rows_;
  Array<uint8_t> counts_;
  Array<uint8_t> impacts_;
  // The places of the common terms, and their columns.
  Array<uint32_t> common_;
  Array<uint8_t> columns_;

  Array<uint16_t> lengths_;
  Array<uint64_t> totals_;
};

}  // namespace nearbound
