#include "index/text/postings.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <tuple>

#include "index/text/columns.h"

namespace nearbound {
namespace {

// A term is common if one row in so many has it. Its column is then quicker to
// sum than its list, and at most four times as large.
constexpr size_t kRowsPerCommonPosting = 24;
constexpr size_t kMinCommonPostings = 256;

}  // namespace

// Takes the postings in the order of their terms and rows, once the lengths are
// set.
class Postings::Builder {
 public:
  Builder(size_t most_terms, size_t postings, Postings& result)
      : result_(result) {
    result.terms_ = Array<Term>(most_terms);
    result.ends_ = Array<uint32_t>(most_terms);
    result.peaks_ = Array<uint8_t>(most_terms);
    result.rows_ = Array<Row>(postings);
    result.counts_ = Array<uint8_t>(postings);
    result.impacts_ = Array<uint8_t>(postings);
    result.totals_ = Array<uint64_t>(2, 0);
    for (const uint16_t length : result.lengths_) {
      result.totals_[0] += length > 0;
      result.totals_[1] += length;
    }
    mean_length_ = result.mean_length();
  }

  void Add(Term term, Row row, uint8_t count) {
    if (terms_ == 0 || result_.terms_[terms_ - 1] != term) {
      result_.terms_[terms_] = term;
      result_.peaks_[terms_++] = 0;
    }
    const uint8_t impact = std::ceil(
        kFullImpact * Saturation(count, result_.lengths_[row], mean_length_));
    uint8_t& peak = result_.peaks_[terms_ - 1];
    peak = std::max(peak, impact);
    result_.impacts_[postings_] = impact;
    result_.rows_[postings_] = row;
    result_.counts_[postings_] = count;
    result_.ends_[terms_ - 1] = ++postings_;
  }

  void Finish() {
    result_.terms_.Truncate(terms_);
    result_.ends_.Truncate(terms_);
    result_.peaks_.Truncate(terms_);
    AddColumns();
  }

 private:
  void AddColumns() {
    const size_t rows = result_.lengths_.size();
    std::vector<uint32_t> common;
    for (size_t i = 0; i < terms_; ++i) {
      if (result_.ListAt(i).rows.size() >=
          std::max(kMinCommonPostings, rows / kRowsPerCommonPosting))
        common.push_back(i);
    }
    result_.common_ = Array<uint32_t>::Copy(common);
    result_.columns_ = Array<uint8_t>(common.size() * rows + kColumnPadding, 0);
    for (size_t c = 0; c < common.size(); ++c) {
      const List list = result_.ListAt(common[c]);
      for (size_t p = 0; p < list.rows.size(); ++p)
        result_.columns_[c * rows + list.rows[p]] = list.impacts[p];
    }
  }

  Postings& result_;
  float mean_length_;
  size_t terms_ = 0;
  uint32_t postings_ = 0;
};

Postings::Postings(std::span<const std::vector<Term>> texts)
    : lengths_(texts.size()) {
  struct Posting {
    Term term;
    Row row;
    uint8_t count;
  };
  std::vector<Posting> all;
  std::vector<Term> sorted;
  for (Row row = 0; row < texts.size(); ++row) {
    lengths_[row] = std::min<size_t>(texts[row].size(), UINT16_MAX);
    std::ranges::sort(sorted = texts[row]);
    for (size_t i = 0; i < sorted.size(); ++i) {
      if (i == 0 || sorted[i] != sorted[i - 1])
        all.push_back({sorted[i], row, 0});
      all.back().count += all.back().count < UINT8_MAX;
    }
  }
  std::ranges::sort(all, {}, [](const Posting& each) {
    return std::pair(each.term, each.row);
  });
  size_t terms = 0;
  for (size_t i = 0; i < all.size(); ++i)
    terms += i == 0 || all[i].term != all[i - 1].term;
  Builder builder(terms, all.size(), *this);
  for (const auto& [term, row, count] : all) builder.Add(term, row, count);
  builder.Finish();
}

Postings::Postings(std::span<const Renumbered<Postings>> sources,
                   size_t row_count) {
  // A term, its source and its place there.
  using Head = std::tuple<Term, size_t, size_t>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  size_t terms = 0;
  size_t postings = 0;
  for (size_t i = 0; i < sources.size(); ++i) {
    const auto& [source, new_rows] = sources[i];
    if (source->terms_.empty()) continue;
    if (heads.empty()) lengths_ = Array<uint16_t>(row_count, 0);
    heads.emplace(source->terms_[0], i, 0);
    terms += source->terms_.size();
    for (const Row row : source->rows_) postings += new_rows[row] != kAbsent;
    for (Row row = 0; row < new_rows.size(); ++row) {
      if (new_rows[row] != kAbsent)
        lengths_[new_rows[row]] = source->lengths_[row];
    }
  }
  if (heads.empty()) return;
  Builder builder(std::min(terms, postings), postings, *this);
  while (!heads.empty()) {
    const auto [term, i, place] = heads.top();
    heads.pop();
    const auto& [source, new_rows] = sources[i];
    const List list = source->ListAt(place);
    for (size_t p = 0; p < list.rows.size(); ++p) {
      if (const Row row = new_rows[list.rows[p]]; row != kAbsent)
        builder.Add(term, row, list.counts[p]);
    }
    if (place + 1 < source->terms_.size())
      heads.emplace(source->terms_[place + 1], i, place + 1);
  }
  builder.Finish();
}

Postings::List Postings::ListAt(size_t i) const {
  const size_t begin = i == 0 ? 0 : ends_[i - 1];
  List list = {{&rows_[begin], ends_[i] - begin},
               &counts_[begin],
               &impacts_[begin],
               peaks_[i]};
  const uint32_t* const common = std::ranges::lower_bound(common_, i);
  if (common != common_.end() && *common == i)
    list.column = &columns_[(common - common_.begin()) * lengths_.size()];
  return list;
}

Postings::List Postings::Find(Term term) const {
  const Term* const found = std::ranges::lower_bound(terms_, term);
  return found != terms_.end() && *found == term
             ? ListAt(found - terms_.begin())
             : List();
}

}  // namespace nearbound
