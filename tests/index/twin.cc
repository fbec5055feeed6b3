#include "tests/index/twin.h"

#include <algorithm>
#include <cmath>

#include "index/checkpoint.h"

namespace nearbound {

std::shared_ptr<const Model> RandomModel(size_t d, size_t h, uint32_t seed,
                                         float deviation, Distance distance) {
  return Model::Create(
             {.input_dimension = d,
              .weights = GaussianValues(d * h, seed, deviation / std::sqrt(d)),
              .distance = distance})
      .value();
}

std::shared_ptr<const Model> Euclidean(size_t dimension) {
  return Model::Untrained(dimension, BaseMetric::kEuclidean);
}

Changes Numbered(std::vector<float> vectors, size_t dimension, size_t first) {
  Changes changes{.vectors = std::move(vectors)};
  for (size_t i = 0; i < changes.vectors.size() / dimension; ++i) {
    changes.ids.push_back(std::to_string(first + i));
  }
  return changes;
}

Filter ParseOrDie(const std::string& text) {
  return Filter::Parse(text).value();
}

Twin::Twin(std::shared_ptr<const Model> model, Workers workers,
           IndexEnvironment environment)
    : workers_(std::move(workers)), environment_(std::move(environment)) {
  Reload(std::move(model));
}

void Twin::Apply(const Changes& changes) {
  ASSERT_OK(index_->Apply(changes, workers_));
  for (size_t i = 0; i < changes.updated.size(); ++i) {
    if (const auto item = items_.find(changes.updated[i]); item != items_.end())
      item->second.metadata = changes.updated_metadata[i];
  }
  const size_t d = model_->input_dimension();
  for (size_t i = 0; i < changes.ids.size(); ++i) {
    const std::span raw(&changes.vectors[i * d], d);
    items_[changes.ids[i]] = {
        {raw.begin(), raw.end()},
        model_->Embed(raw),
        changes.metadata.empty() ? Metadata() : changes.metadata[i]};
  }
  for (const std::string& id : changes.deleted) items_.erase(id);
}

void Twin::Settle() {
  using enum Index::Pace;
  for (int steps = 0; index_->NeedsMaintenance(kThorough); ++steps) {
    ASSERT_LT(steps, 40) << "maintenance does not end";
    ASSERT_OK(index_->Maintain(workers_, kThorough));
  }
  EXPECT_EQ(stats().unindexed_items, 0);
}

void Twin::Reload(std::shared_ptr<const Model> model) {
  model_ = std::move(model);
  index_ = std::make_unique<Index>(model_, environment_);
  std::vector<std::string> ids;
  for (size_t left = items_.size(); const auto& [id, item] : items_) {
    ids.push_back(id);
    if (--left == 0 || ids.size() == 2000)
      Apply(Upserts(std::exchange(ids, {})));
  }
}

Changes Twin::Upserts(const std::vector<std::string>& ids) const {
  Changes changes{.ids = ids};
  for (const std::string& id : ids) {
    const Item& item = items_.at(id);
    changes.vectors.insert(changes.vectors.end(), item.raw.begin(),
                           item.raw.end());
    changes.metadata.push_back(item.metadata);
  }
  return changes;
}

void Twin::WriteCheckpoint() const {
  ASSERT_OK(Checkpoint::Write(*index_->Pin(), "note", environment_));
}

absl::Status Twin::Reopen() {
  ASSIGN_OR_RETURN(const auto checkpoint,
                   Checkpoint::Read(*environment_.folder));
  if (!checkpoint) {
    Reload(model_);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(index_, Index::Open(*checkpoint, model_, environment_));
  Changes changes = Upserts(checkpoint->tail_ids);
  changes.updated = checkpoint->updated_ids;
  changes.updated_metadata = Upserts(changes.updated).metadata;
  return index_->Apply(changes, workers_);
}

Results Twin::Search(std::span<const float> raw, const SearchOptions& options,
                     const std::string& excluded) const {
  const std::shared_ptr<const Snapshot> snapshot = index_->Pin();
  const std::vector<float> embedded = model_->Embed(raw);
  const Query query{embedded, excluded};
  const auto found = snapshot->Search({&query, 1}, options, workers_).value();
  Results results;
  for (const Neighbor& neighbor : found.at(0)) {
    results.emplace_back(neighbor.distance, neighbor.id);
  }
  return results;
}

Results Twin::Expected(std::span<const float> raw, const SearchOptions& options,
                       const Predicate& matches,
                       const std::string& excluded) const {
  const std::vector<float> embedded = model_->Embed(raw);
  // The map is in the order of ids, so positions break ties as ids would.
  std::vector<const std::string*> ids;
  std::vector<std::pair<float, size_t>> all;
  for (const auto& [id, item] : items_) {
    if (id == excluded || (matches && !matches(item.metadata))) continue;
    const float distance = model_->distance()(embedded, item.embedded);
    if (distance > options.max_distance) continue;
    all.emplace_back(distance, ids.size());
    ids.push_back(&id);
  }
  const size_t k = std::min(options.k, all.size());
  std::partial_sort(all.begin(), all.begin() + k, all.end());
  Results results;
  for (size_t i = 0; i < k; ++i)
    results.emplace_back(all[i].first, *ids[all[i].second]);
  return results;
}

double Twin::Recall(std::span<const float> queries,
                    const SearchOptions& options,
                    const Predicate& matches) const {
  const size_t d = model_->input_dimension();
  size_t good = 0;
  size_t total = 0;
  for (; !queries.empty(); queries = queries.subspan(d)) {
    const Results expected = Expected(queries.first(d), options, matches);
    const Results found = Search(queries.first(d), options);
    if (std::isinf(options.max_distance)) {
      EXPECT_EQ(found.size(), expected.size());
    }
    EXPECT_EQ(std::ranges::adjacent_find(found, std::greater_equal()),
              found.end());
    const std::vector<float> embedded = model_->Embed(queries.first(d));
    for (const auto& [distance, id] : found) {
      const Item& item = items_.at(id);
      EXPECT_EQ(distance, model_->distance()(embedded, item.embedded)) << id;
      EXPECT_LE(distance, options.max_distance);
      EXPECT_TRUE(!matches || matches(item.metadata)) << id;
      good += distance <= expected.at(expected.size() - 1).first;
    }
    total += expected.size();
  }
  return total == 0 ? 1 : static_cast<double>(good) / total;
}

}  // namespace nearbound
