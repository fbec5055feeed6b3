#include "index/rows/ids.h"

#include <random>

#include "base/hash.h"

namespace nearbound {

Ids::Ids(std::span<const std::string> ids) : sorted_(ids.size()) {
  size_t bytes = 0;
  for (const std::string& id : ids) bytes += id.size();
  text_ = StringList(ids.size(), bytes);
  for (const std::string& id : ids) text_.Append(id);
  text_.Finish();
  std::iota(sorted_.begin(), sorted_.end(), 0);
  std::ranges::sort(sorted_, {}, [this](Row row) { return text_[row]; });
  FillSlots();
}

Ids::Ids(std::span<const Renumbered<Ids>> sources) {
  size_t count = 0;
  size_t bytes = 0;
  std::vector<SortedRun> runs;
  for (const auto& [ids, new_rows] : sources) {
    count += ids->size();
    bytes += ids->text_.text_bytes();
    runs.push_back({runs.size(), 0, ids->size()});
  }
  text_ = StringList(count, bytes);
  for (const auto& [ids, new_rows] : sources) {
    for (Row row = 0; row < ids->size(); ++row) {
      if (new_rows[row] != kAbsent) text_.Append((*ids)[row]);
    }
  }
  text_.Finish();

  sorted_ = Array<Row>(size());
  Row* next = sorted_.begin();
  MergeSortedRuns(
      runs,
      [&](size_t source, size_t place) {
        const Ids& ids = *sources[source].source;
        return ids[ids.sorted_[place]];
      },
      [&](size_t source, size_t place) {
        const auto& [ids, new_rows] = sources[source];
        const Row row = new_rows[ids->sorted_[place]];
        if (row != kAbsent) *next++ = row;
      });
  FillSlots();
}

size_t Ids::SlotOf(std::string_view id) const {
  size_t slot = (StableHash(id, seed_[0]) >> 32) * slots_.size() >> 32;
  while (slots_[slot] != kAbsent && text_[slots_[slot]] != id) {
    if (++slot == slots_.size()) slot = 0;
  }
  return slot;
}

void Ids::FillSlots() {
  static const uint64_t seed = std::random_device()();
  seed_ = Array<uint64_t>(1, seed);
  slots_ = Array<Row>(2 * size() + 1, kAbsent);
  for (Row row = 0; row < size(); ++row) slots_[SlotOf(text_[row])] = row;
}

}  // namespace nearbound
