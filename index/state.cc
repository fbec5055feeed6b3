#include "index/state.h"

#include <algorithm>

namespace nearbound {

RowSet Part::LiveRows() const {
  RowSet rows;
  rows.addRange(0, segment->size());
  if (dead) rows -= *dead;
  return rows;
}

Row Part::Find(std::string_view id) const {
  const Row row = segment->ids.Find(id);
  return row != kAbsent && dead && dead->contains(row) ? kAbsent : row;
}

void Part::Kill(const RowSet& rows, Clock::Time now) {
  if (rows.isEmpty()) return;
  stale_since = std::min(stale_since, now);
  dead = std::make_shared<RowSet>(dead ? *dead | rows : rows);
  live = segment->size() - dead->cardinality();
}

void Part::Update(std::shared_ptr<const Patch> patch, MemoryBudget& memory,
                  Clock::Time now) {
  if (patch->rows().empty()) return;
  stale_since = std::min(stale_since, now);
  AddPatch(std::move(patch), memory, patches);
}

std::shared_ptr<const Codec> State::TailCodec() const {
  if (parts.empty() || !parts[0].segment->sealed()) return nullptr;
  const Space& space = parts[0].segment->graph.space;
  return space.codec().wide() ? nullptr : space.shared_codec();
}

void State::Install(std::span<const MergeInput> inputs, const Merged& merged,
                    MemoryBudget& memory, Clock::Time now) {
  Part result(merged.segment);
  RowSet died;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Part& part = *std::ranges::find(parts, inputs[i].segment, &Part::segment);
    if (part.dead) {
      for (const Row row : RowsOf(*part.dead & inputs[i].rows))
        died.add(merged.new_rows[i][row]);
    }
    // One that joins older patches with newer repeats them, which is harmless.
    const PatchSpan newer(
        std::ranges::mismatch(part.patches, inputs[i].patches).in1,
        part.patches.end());
    if (!newer.empty())
      result.Update(JoinPatches(newer, memory, merged.new_rows[i]), memory,
                    now);
    part.Kill(inputs[i].rows, now);
    part.merging = false;
  }
  result.Kill(died, now);
  parts.push_back(std::move(result));
  Tidy();
}

void State::Tidy() {
  std::erase_if(
      parts, [](const Part& part) { return part.live == 0 && !part.merging; });
  const auto order = [](const Part& part) {
    if (part.linked()) return -static_cast<int64_t>(part.segment->size());
    return int64_t{part.segment->sealed() ? 0 : 1};
  };
  if (!std::ranges::is_sorted(parts, {}, order))
    std::ranges::stable_sort(parts, {}, order);
}

}  // namespace nearbound
