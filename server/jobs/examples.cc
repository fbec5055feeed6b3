#include "server/jobs/examples.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "nearbound/v1/judgements.pb.h"
#include "server/jobs/keywords.h"
#include "server/jobs/searches.h"
#include "server/jobs/votes.h"
#include "server/store/items.h"
#include "server/store/jobs.h"
#include "server/store/judgements.h"
#include "server/store/model_records.h"
#include "server/store/records.h"
#include "server/store/text.h"
#include "training/train.h"

namespace nearbound {
namespace {

Provenance ProvenanceOf(const store::JudgementRow& row) {
  switch (row.source) {
    case v1::Judgement::SEARCH_FEEDBACK:
      return {JudgementSource::kSearchFeedback, row.model};
    case v1::Judgement::SUGGESTED:
    case v1::Judgement::TRIAL:
      return {JudgementSource::kSuggested, row.model};
    default:
      return {JudgementSource::kUploaded, row.model};
  }
}

// Keeps the first judgements, as many as name at most `max_points` points, adds
// their keys to `points`, and returns the ids of their items.
std::vector<std::string_view> LimitPoints(
    std::vector<store::JudgementRow>& judgements, size_t max_points,
    absl::flat_hash_set<uint64_t>& points) {
  std::vector<std::string_view> ids;
  size_t kept = 0;
  for (; kept < judgements.size() && points.size() + 3 <= max_points; ++kept) {
    for (const store::End& end : judgements[kept].ends()) {
      if (points.insert(end.key()).second && !end.id.empty()) {
        ids.push_back(end.id);
      }
    }
  }
  judgements.resize(kept);
  return ids;
}

class Assembler {
 public:
  Assembler(size_t dimension, size_t rows, std::string label_field)
      : label_field_(std::move(label_field)) {
    stored_.examples.dimension = dimension;
    stored_.examples.vectors.reserve(rows * dimension);
  }

  absl::Status AddItem(const store::ItemRow& item) {
    std::optional<std::string> label;
    if (!label_field_.empty()) {
      ASSIGN_OR_RETURN(label, DecodeLabel(item.metadata, label_field_));
    }
    AddRow({std::string(item.id), item.vector_hash}, item.vector,
           label ? classes_.try_emplace(*label, classes_.size()).first->second
                 : Examples::kNoLabel);
    stored_.item_ids.emplace_back(item.id);
    ++stored_.examples.item_count;
    return absl::OkStatus();
  }

  void AddRow(const store::End& point, std::string_view vector, int32_t label) {
    Examples& examples = stored_.examples;
    rows_[point.key()] = {examples.size(), point.vector_hash};
    examples.keys.push_back(point.key());
    AppendVector(vector, examples.vectors);
    if (!label_field_.empty()) examples.labels.push_back(label);
  }

  void AddJudgement(const store::JudgementRow& judgement) {
    std::array<uint32_t, 3> ends = {};
    for (size_t i = 0; const store::End& end : judgement.ends()) {
      const auto found = rows_.find(end.key());
      if (found == rows_.end() || found->second.second != end.vector_hash) {
        ++stored_.skipped_judgements;
        return;
      }
      ends[i++] = found->second.first;
    }
    if (judgement.verdict == store::Verdict::kTriplet) {
      stored_.examples.triplets.push_back(
          {ends[0], ends[1], ends[2], ProvenanceOf(judgement)});
    } else {
      stored_.examples.pairs.push_back(
          {ends[0], ends[1], judgement.verdict == store::Verdict::kSimilar,
           ProvenanceOf(judgement)});
    }
  }

  // Passes over a search whose query is gone.
  void AddSearches(LoggedSearches log) {
    std::vector<uint32_t> rows;
    rows.reserve(log.keys.size());
    for (const uint64_t key : log.keys) {
      const auto found = rows_.find(key);
      rows.push_back(found == rows_.end() ? ClickedSearch::kGone
                                          : found->second.first);
    }
    for (ClickedSearch& search : log.searches) {
      search.query = rows[search.query];
      if (search.query == ClickedSearch::kGone) continue;
      for (auto& result : search.shown) result.row = rows[result.row];
      stored_.examples.searches.push_back(std::move(search));
    }
  }

  bool has_labels() const { return !classes_.empty(); }
  StoredExamples Take() { return std::move(stored_); }

 private:
  const std::string label_field_;
  StoredExamples stored_;
  absl::flat_hash_map<std::string, int32_t> classes_;
  // For each point's key, its row and the hash of its vector.
  absl::flat_hash_map<uint64_t, std::pair<uint32_t, int64_t>> rows_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> SampleItems(
    const Shard& shard, const std::string& label_field, size_t count) {
  // The order is that of another hash than the learner holds out by.
  if (label_field.empty()) return shard.Sample({}, count);
  std::vector<std::string> ids;
  for (const bool labelled : {true, false}) {
    ASSIGN_OR_RETURN(const Filter filter, Filter::Has(label_field, labelled));
    ASSIGN_OR_RETURN(const std::vector<std::string> some,
                     shard.Sample(filter, count - ids.size()));
    ids.insert(ids.end(), some.begin(), some.end());
  }
  return ids;
}

absl::StatusOr<StoredExamples> LoadExamples(Runtime& runtime, const View& view,
                                            const std::string& label_field,
                                            size_t max_rows,
                                            MemoryBudget::Reservation& memory,
                                            const Workers& workers,
                                            Searches searches) {
  const store::Head& head = view.head;
  const size_t items = view.snapshot->stats().items;
  ASSIGN_OR_RETURN(std::vector<store::JudgementRow> judgements,
                   runtime.store.Get(store::NewestJudgements, head.uid,
                                     kMaxTrainingJudgements));
  const size_t void_judgements = CountVotes(judgements);
  // Judgements leave some room for the items that they are to be told from.
  const size_t learner_rows = MaxTrainingRows(head.dimension);
  const size_t max_points = learner_rows - std::min(items, learner_rows / 8);
  absl::flat_hash_set<uint64_t> points;
  std::vector<std::string_view> ids =
      LimitPoints(judgements, max_points, points);
  ASSIGN_OR_RETURN(
      store::QueryVectors queries,
      runtime.store.Get(store::ReadQueryVectors, head.uid, judgements));
  LoggedSearches log;
  if (searches == Searches::kLoad) {
    ASSIGN_OR_RETURN(log, ReadSearches(runtime.store, head, points,
                                       {max_points, runtime.memory.limit() / 2},
                                       memory, workers));
  }
  const std::vector<std::string> shown = std::move(log.new_ids);
  ids.insert(ids.end(), shown.begin(), shown.end());
  queries.merge(log.new_queries);

  ASSIGN_OR_RETURN(const std::vector<std::string> sample,
                   SampleItems(*view.snapshot, label_field, max_rows));
  const absl::flat_hash_set<std::string_view> judged(ids.begin(), ids.end());
  for (const std::string_view id : sample) {
    if (ids.size() + queries.size() >= max_rows) break;
    if (!judged.contains(id)) ids.push_back(id);
  }
  // So that the examples do not depend on the order in which things arrived.
  std::ranges::sort(ids);

  const size_t rows = ids.size() + queries.size();
  const size_t anchors =
      label_field.empty() ? judgements.size() + log.searches.size() : rows;
  const size_t bytes = TrainingBytes(rows, head.dimension, anchors) +
                       ClickBytes(log.result_count);
  RETURN_IF_ERROR(memory.Grow(bytes, MemoryBudget::Purpose::kBackground,
                              "learning from the collection"));

  Assembler assembler(head.dimension, rows, label_field);
  const bool has_keywords = head.text != nullptr &&
                            std::ranges::any_of(queries, [](const auto& entry) {
                              return !entry.second.text.empty();
                            });
  KeywordLoader keywords(has_keywords ? head.text->language : "", memory);
  v1::Item item;
  RETURN_IF_ERROR(store::VisitItems(
      runtime.store, head.uid, ids, store::Vectors::kInclude, workers,
      [&](size_t, const store::ItemRow& row) -> absl::Status {
        RETURN_IF_ERROR(assembler.AddItem(row));
        if (!has_keywords) return absl::OkStatus();
        RETURN_IF_ERROR(Decode(row.metadata, item));
        return keywords.AddItem(TextOf(head, item));
      }));
  if (!label_field.empty() && !assembler.has_labels()) {
    return NoLabels(head, label_field);
  }
  std::map<int64_t, store::QueryVector*> in_order;
  for (auto& [hash, query] : queries) in_order[hash] = &query;
  std::vector<std::string> query_texts;
  for (const auto& [hash, query] : in_order) {
    assembler.AddRow({"", hash}, query->vector, Examples::kNoLabel);
    query_texts.push_back(std::move(query->text));
  }
  for (const store::JudgementRow& judgement : judgements) {
    assembler.AddJudgement(judgement);
  }
  assembler.AddSearches(std::move(log));
  StoredExamples stored = assembler.Take();
  stored.query_texts = std::move(query_texts);
  stored.examples.learns_keyword_weight = head.text != nullptr;
  if (has_keywords)
    std::move(keywords).Finish(*view.snapshot, stored.query_texts,
                               stored.examples);
  stored.skipped_judgements += void_judgements;
  stored.examples.collection_size = std::max(items, stored.item_ids.size());
  return stored;
}

absl::Status NoLabels(const store::Schema& schema, const std::string& field) {
  return FailedPrecondition(
      "found no item of collection \"%s\" with a string, number or boolean in "
      "the metadata field \"%.200s\". Check the name, including its letter "
      "case.",
      schema.name, field);
}

// A report of release 0.1 does not name it, but its job may still be there.
absl::StatusOr<std::string> NewestLabelField(
    store::Connection& db, const store::Head& head,
    const std::vector<store::ModelRow>& models) {
  v1::Model model;
  auto row = models.rbegin();
  for (; row != models.rend(); ++row) {
    RETURN_IF_ERROR(Decode(row->description, model));
    if (model.has_report()) break;
  }
  if (model.report().measure() != v1::MEASURE_PRECISION) {
    return std::string(model.report().label_field());
  }
  ASSIGN_OR_RETURN(
      const auto jobs,
      store::ListJobs(db, head.uid, head.last_job + 1, head.last_job));
  for (const store::JobRow& stored : jobs) {
    v1::Job job;
    v1::TrainRequest request;
    RETURN_IF_ERROR(Decode(stored.status, job));
    RETURN_IF_ERROR(Decode(stored.request, request));
    if (job.model_version() == row->version)
      return std::string(request.label_field());
  }
  return std::string();
}

absl::StatusOr<Baselines> LoadBaselines(store::Connection& db,
                                        const store::Head& head) {
  ASSIGN_OR_RETURN(const HashedModel raw, LoadModel(db, head, 0));
  if (head.live_model == 0) return Baselines{raw.model, raw.model, 0};
  ASSIGN_OR_RETURN(const HashedModel live,
                   LoadModel(db, head, head.live_model));
  return Baselines{raw.model, live.model, head.live_model};
}

}  // namespace nearbound
