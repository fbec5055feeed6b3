#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "index/rows/array.h"

namespace nearbound {

// Strings end to end.
class StringList {
 public:
  // With room for so many strings, of so many bytes in all.
  explicit StringList(size_t count = 0, size_t bytes = 0)
      : starts_(count + 1), text_(bytes) {
    starts_[0] = 0;
  }

  void Append(std::string_view string) {
    std::ranges::copy(string, text_.begin() + starts_[appended_]);
    starts_[appended_ + 1] = starts_[appended_] + string.size();
    ++appended_;
  }
  size_t appended() const { return appended_; }

  // Gives up the unused room. The sizes below hold only from then on.
  void Finish() {
    text_.Truncate(starts_[appended_]);
    starts_.Truncate(appended_ + 1);
  }

  size_t size() const { return starts_.size() - 1; }
  size_t text_bytes() const { return text_.size(); }

  std::string_view operator[](size_t i) const {
    return {text_.data() + starts_[i], starts_[i + 1] - starts_[i]};
  }
  void Prefetch(size_t i) const { __builtin_prefetch(&starts_[i]); }

  // The first of the sorted strings [begin, end) that is not below `lowest`.
  size_t LowerBound(size_t begin, size_t end, std::string_view lowest) const {
    const uint64_t* const starts = starts_.data();
    return std::partition_point(starts + begin, starts + end,
                                [&](const uint64_t& start) {
                                  return (*this)[&start - starts] < lowest;
                                }) -
           starts;
  }

  void ForEachArray(auto&& visit) {
    visit(starts_);
    visit(text_);
  }

 private:
  Array<uint64_t> starts_;
  Array<char> text_;
  size_t appended_ = 0;
};

// The positions [next, end) of one of several sorted sequences.
struct SortedRun {
  size_t source;
  size_t next;
  size_t end;
};

// Calls `visit(source, position)` in the order of `string(source, position)`,
// and among equal strings in the order of the sources.
void MergeSortedRuns(const std::vector<SortedRun>& runs, auto string,
                     auto visit) {
  struct Head {
    std::string_view string;
    SortedRun run;
  };
  const auto later = [](const Head& a, const Head& b) {
    const int order = a.string.compare(b.string);
    return order != 0 ? order > 0 : a.run.source > b.run.source;
  };
  std::vector<Head> heap;
  for (const SortedRun& run : runs) {
    if (run.next < run.end) heap.push_back({string(run.source, run.next), run});
  }
  std::ranges::make_heap(heap, later);
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, later);
    SortedRun& run = heap.back().run;
    visit(run.source, run.next);
    if (++run.next == run.end) {
      heap.pop_back();
    } else {
      heap.back().string = string(run.source, run.next);
      std::ranges::push_heap(heap, later);
    }
  }
}

}  // namespace nearbound
