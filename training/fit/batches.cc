#include "training/fit/batches.h"

#include <algorithm>
#include <tuple>

#include "training/groups.h"

namespace nearbound::learner {
namespace {

template <typename Range>
auto Pick(const Range& range, Random& random) {
  return range[random() % range.size()];
}

}  // namespace

BatchSource::BatchSource(const Examples& examples,
                         const Supervision& supervision)
    : supervision_(supervision),
      item_count_(examples.item_count),
      groups_(FindGroups(examples.size(), supervision)),
      labelled_(examples.size()),
      dissimilar_(examples.size()),
      members_(examples.size()),
      outsiders_(examples.size()) {
  for (const LabelledRow& item : supervision.labelled) {
    labelled_[item.row] = true;
  }
  for (const uint32_t row : supervision.rows) {
    members_[groups_[row]].push_back(row);
  }
  for (const uint32_t row : supervision.rows) {
    if (members_[groups_[row]].size() > 1) grouped_.push_back(row);
  }
  for (const JudgedPair& pair : supervision.pairs) {
    // A pair at odds with the groups is more likely wrong than right.
    if (pair.similar != (groups_[pair.anchor] == groups_[pair.other])) continue;
    if (pair.similar) {
      matches_.emplace_back(pair.anchor, pair.other);
      continue;
    }
    for (const auto& [a, b] : {std::pair(pair.anchor, pair.other),
                               std::pair(pair.other, pair.anchor)}) {
      dissimilar_[a].push_back(b);
      outsiders_[groups_[a]].push_back(b);
    }
  }
}

size_t BatchSource::TypicalGroupSize() const {
  std::vector<float> sizes;
  sizes.reserve(grouped_.size());
  for (const uint32_t row : grouped_) {
    sizes.push_back(static_cast<float>(members_[groups_[row]].size()));
  }
  return sizes.empty() ? 2 : static_cast<size_t>(Quantile(sizes, 0.5));
}

std::vector<RowPair> BatchSource::SimilarPairs(const Recipe& recipe,
                                               size_t count,
                                               Random& random) const {
  std::vector<RowPair> pairs;
  if (recipe.merge_groups || !supervision_.labelled.empty()) {
    // A group holds far more pairs than rows.
    while (pairs.size() < std::min(count, 8 * evidence())) {
      const Draft draft = DrawSupervised(recipe, random);
      pairs.emplace_back(draft.anchor, draft.similar);
    }
    return pairs;
  }
  pairs = matches_;
  for (const JudgedTriplet& triplet : supervision_.triplets) {
    pairs.emplace_back(triplet.anchor, triplet.nearer);
  }
  std::ranges::shuffle(pairs, random);
  pairs.resize(std::min(count, pairs.size()));
  return pairs;
}

void BatchSource::MineNeighbors(uint32_t anchor,
                                std::span<const uint32_t> nearest,
                                std::vector<Draft>& mined) const {
  if (!labelled_[anchor]) {
    for (const uint32_t other : nearest) {
      if (std::ranges::count(dissimilar_[anchor], other) == 0) {
        mined.push_back({anchor, other});
      }
    }
    return;
  }
  std::vector<uint32_t> own;
  std::vector<uint32_t> others;
  for (const uint32_t other : nearest) {
    if (!labelled_[other]) continue;
    (groups_[other] == groups_[anchor] ? own : others).push_back(other);
  }
  constexpr size_t kHardest = 4;
  for (size_t i = 0; i < kHardest && !own.empty() && !others.empty(); ++i) {
    mined.push_back({anchor, own[i % own.size()], others[i % others.size()]});
  }
}

Draft BatchSource::DrawSupervised(const Recipe& recipe, Random& random) const {
  const size_t choice = random() % evidence();
  if (choice >= grouped_.size()) {
    const JudgedTriplet& triplet =
        supervision_.triplets[choice - grouped_.size()];
    return {triplet.anchor, triplet.nearer, triplet.farther};
  }
  uint32_t anchor = grouped_[choice];
  const bool whole_group = recipe.merge_groups || labelled_[anchor];
  uint32_t similar = anchor;
  if (!whole_group) std::tie(anchor, similar) = Pick(matches_, random);
  const uint32_t group = groups_[anchor];
  while (similar == anchor) similar = Pick(members_[group], random);
  Draft draft{anchor, similar};
  const std::vector<uint32_t>& judged =
      whole_group ? outsiders_[group] : dissimilar_[anchor];
  if (!judged.empty()) {
    draft.dissimilar = Pick(judged, random);
  } else if (labelled_[anchor]) {
    const uint32_t other = Pick(supervision_.labelled, random).row;
    if (groups_[other] != group) draft.dissimilar = other;
  }
  return draft;
}

void BatchSource::Draw(const Recipe& recipe, const Mined& mined, Random& random,
                       Batch& batch) const {
  const auto share =
      mined.drafts.empty()
          ? 0
          : static_cast<int>(recipe.neighbor_share * recipe.batch_size);
  std::vector<Draft> drafts;
  drafts.reserve(recipe.batch_size);
  for (int i = share; i < recipe.batch_size; ++i) {
    drafts.push_back(DrawSupervised(recipe, random));
  }
  for (int i = 0; i < share; ++i) drafts.push_back(Pick(mined.drafts, random));
  batch.rows.clear();
  for (const Draft& draft : drafts) batch.rows.push_back(draft.anchor);
  for (const Draft& draft : drafts) batch.rows.push_back(draft.similar);
  for (const Draft& draft : drafts) {
    if (draft.dissimilar) batch.rows.push_back(*draft.dissimilar);
  }
  for (const Draft& draft : drafts) {
    const auto rivals = mined.rivals.find(draft.anchor);
    if (rivals == mined.rivals.end()) continue;
    for (int i = 0; i < recipe.hard_negatives; ++i) {
      batch.rows.push_back(Pick(rivals->second, random));
    }
  }
  Relate(recipe, drafts, batch);
}

void BatchSource::Relate(const Recipe& recipe, std::span<const Draft> drafts,
                         Batch& batch) const {
  const auto candidates = std::span(batch.rows).subspan(drafts.size());
  std::vector<uint32_t> groups;
  std::vector<float>
      to_labelled;  // The relation to an anchor of another class.
  const std::vector<float> to_unlabelled(candidates.size(),
                                         -recipe.batch_negative_weight);
  for (const uint32_t row : candidates) {
    groups.push_back(groups_[row]);
    to_labelled.push_back(labelled_[row] ? -1 : -recipe.batch_negative_weight);
  }

  batch.relations.resize(drafts.size(), candidates.size());
  size_t next_dissimilar = drafts.size();
  for (size_t i = 0; i < drafts.size(); ++i) {
    const Draft& draft = drafts[i];
    const uint32_t group = groups_[draft.anchor];
    const bool labelled = labelled_[draft.anchor];
    const float within = recipe.merge_groups || labelled ? 1 : 0;
    const float* across = (labelled ? to_labelled : to_unlabelled).data();
    const std::span<float> relations = Row(batch.relations, i);
#pragma omp simd
    for (size_t j = 0; j < relations.size(); ++j) {
      const float other = across[j];
      const float relation = groups[j] == group ? within : other;
      // A second copy of either row says nothing more.
      const bool repeated =
          (candidates[j] == draft.anchor) | (candidates[j] == draft.similar);
      relations[j] = repeated ? 0 : relation;
    }
    relations[i] = 1;
    if (draft.dissimilar) relations[next_dissimilar++] = -1;
  }
}

}  // namespace nearbound::learner
