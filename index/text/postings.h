#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "index/rows/array.h"
#include "index/rows/numbering.h"
#include "index/text/analyzer.h"

namespace nearbound {

// For each term, the rows of a segment whose texts have it. Immutable.
class Postings {
 public:
  // What bounds a term's score in any of its rows.
  struct Peak {
    uint16_t count;
    uint16_t length_per_count;  // The least, rounded down.
  };

  struct List {
    std::span<const Row> rows;        // Ascending.
    const uint8_t* counts = nullptr;  // How often each has the term.
    Peak peak = {};
  };

  // Of a collection without text.
  Postings() = default;

  // From each row's terms.
  explicit Postings(std::span<const std::vector<Term>> texts);

  // The sources' new rows must ascend, within each and from one to the next.
  Postings(std::span<const Renumbered<Postings>> sources, size_t row_count);

  // About what a text of this size adds.
  static size_t BytesFor(size_t text_bytes) { return 2 * text_bytes; }

  List Find(Term term) const;
  const uint16_t* lengths() const { return lengths_.data(); }  // By row.

  // The rows that have any term, and the sum of their lengths.
  uint64_t text_count() const { return totals_.empty() ? 0 : totals_[0]; }
  uint64_t total_length() const { return totals_.empty() ? 0 : totals_[1]; }

  void ForEachArray(auto&& visit) {
    visit(terms_);
    visit(ends_);
    visit(peaks_);
    visit(rows_);
    visit(counts_);
    visit(lengths_);
    visit(totals_);
  }

 private:
  class Builder;

  List ListAt(size_t i) const;

  // By term, in ascending order.
  Array<Term> terms_;
  Array<uint32_t> ends_;
  Array<Peak> peaks_;
  // The terms' lists, end to end.
  Array<Row> rows_;
  Array<uint8_t> counts_;

  Array<uint16_t> lengths_;
  Array<uint64_t> totals_;
};

}  // namespace nearbound
