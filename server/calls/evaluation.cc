#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "nearbound/v1/models.pb.h"
#include "server/calls/method.h"
#include "server/calls/points.h"
#include "server/jobs/examples.h"
#include "server/store/judgement_records.h"
#include "server/store/model_records.h"
#include "server/store/records.h"
#include "server/training_messages.h"
#include "training/train.h"

namespace nearbound {
namespace {

constexpr int kMaxK = 1000;
constexpr size_t kMaxResults = 10'000'000;
constexpr size_t kSampleQueries = 1000;
constexpr size_t kMaxScored = 100;

// Numbers the classes of items and queries alike.
class Classes {
 public:
  Classes(Context& context, const store::Schema& schema, std::string field)
      : context_(context), schema_(schema), field_(std::move(field)) {}

  int32_t OfLabel(const std::string& label) {
    return by_label_.try_emplace(label, by_label_.size()).first->second;
  }

  // After Load. Negative for an item without the field.
  int32_t OfItem(std::string_view id) const { return by_id_.at(id); }

  absl::Status Load(std::span<const std::string_view> ids) {
    std::vector<std::string_view> unknown;
    for (const std::string_view id : ids) {
      if (by_id_.try_emplace(id, -1).second) unknown.push_back(id);
    }
    RETURN_IF_ERROR(store::VisitItems(
        context_.runtime.store, schema_.uid, unknown, store::Vectors::kOmit,
        context_.workers,
        [&](size_t, const store::ItemRow& row) -> absl::Status {
          ASSIGN_OR_RETURN(const auto label, DecodeLabel(row.metadata, field_));
          if (label) by_id_[row.id] = OfLabel(*label);
          any_labelled_ |= label.has_value();
          return absl::OkStatus();
        }));
    return any_labelled_ ? absl::OkStatus() : NoLabels(schema_, field_);
  }

 private:
  Context& context_;
  const store::Schema& schema_;
  const std::string field_;
  absl::flat_hash_map<std::string, int32_t> by_label_;
  absl::flat_hash_map<std::string_view, int32_t> by_id_;
  bool any_labelled_ = false;
};

absl::StatusOr<std::vector<LabelledResults>> SearchLabelled(
    Context& context, const v1::EvaluateModelRequest& request,
    const store::Head& schema, const Snapshot& snapshot, size_t k) {
  const auto field = schema.fields->find(request.label_field());
  const FieldTypes types =
      field == schema.fields->end() ? FieldTypes() : field->second;
  Classes classes(context, schema, request.label_field());
  std::vector<LabelledResults> labelled;
  EmbeddedPoints points(schema, snapshot);
  for (size_t i = 0; const v1::LabelledQuery& query : request.queries()) {
    RETURN_IF_ERROR(points.Add(query.point(), {"queries", i++, ".point"}));
    labelled.push_back({classes.OfLabel(LabelOf(query.label(), types))});
  }
  ASSIGN_OR_RETURN(const auto given, points.Embed(context));
  std::vector<Query> queries(given.begin(), given.end());
  std::vector<std::string> sample;
  if (queries.empty()) {
    ASSIGN_OR_RETURN(
        sample, SampleItems(snapshot, request.label_field(), kSampleQueries));
    RETURN_IF_ERROR(classes.Load(
        std::vector<std::string_view>(sample.begin(), sample.end())));
    for (const std::string_view id : sample) {
      if (classes.OfItem(id) < 0) continue;
      queries.push_back({snapshot.Find(id), id});
      labelled.push_back({classes.OfItem(id)});
    }
  }

  // Each result is also viewed, and given its class.
  ASSIGN_OR_RETURN(
      const auto scratch,
      ReserveScratch(context, queries.size() *
                                  std::min(k, snapshot.stats().items) * 2 *
                                  sizeof(Neighbor)));
  ASSIGN_OR_RETURN(
      const auto results,
      snapshot.Search(queries, {.k = k, .exact = true}, context.workers));
  std::vector<std::string_view> found;
  for (const std::vector<Neighbor>& neighbors : results) {
    for (const Neighbor& neighbor : neighbors) found.push_back(neighbor.id);
  }
  RETURN_IF_ERROR(classes.Load(found));
  for (size_t i = 0; i < results.size(); ++i) {
    for (const Neighbor& neighbor : results[i]) {
      labelled[i].neighbors.push_back(classes.OfItem(neighbor.id));
    }
  }
  return labelled;
}

absl::StatusOr<std::vector<ScoredPair>> ScorePairs(
    Context& context, const v1::EvaluateModelRequest& request,
    const store::Schema& schema, const Snapshot& snapshot) {
  EmbeddedPoints points(schema, snapshot);
  RETURN_IF_ERROR(points.AddPairs(request.pairs()));
  ASSIGN_OR_RETURN(const auto ends, points.Embed(context));
  std::vector<ScoredPair> scored;
  for (size_t i = 0; i < request.pairs_size(); ++i) {
    RETURN_IF_ERROR(CheckLabel(request.pairs(i), {"pairs", i}));
    scored.push_back({snapshot.model().distance()(ends[2 * i].embedded,
                                                  ends[2 * i + 1].embedded),
                      request.pairs(i).similar()});
  }
  return scored;
}

absl::Status EvaluateModel(Context& context,
                           const v1::EvaluateModelRequest& request,
                           v1::EvaluateModelResponse& reply) {
  const int k = request.has_k() ? request.k() : 10;
  if (k < 1 || k > kMaxK) {
    return InvalidArgument("k is %d, but must be from 1 to %d", k, kMaxK);
  }
  if (request.label_field().empty() &&
      (request.pairs().empty() || !request.queries().empty())) {
    return InvalidArgument(
        "give label_field, the metadata field that holds the items' classes, "
        "or give pairs alone");
  }
  if (!request.queries().empty()) {
    RETURN_IF_ERROR(
        CheckCount("queries", request.queries_size(), kMaxResults / k));
  }
  ASSIGN_OR_RETURN(const Pinned pinned,
                   PinLatest(context, request.collection()));
  const store::Head& head = pinned.view->head;
  reply.set_model_version(VersionOrLive(request, head));
  ASSIGN_OR_RETURN(
      const std::shared_ptr<const Snapshot> snapshot,
      pinned.collection->preview.Pin(reply.model_version(), context.workers));

  ASSIGN_OR_RETURN(const std::vector<ScoredPair> pairs,
                   ScorePairs(context, request, head, *snapshot));
  std::vector<LabelledResults> queries;
  if (!request.label_field().empty()) {
    ASSIGN_OR_RETURN(queries,
                     SearchLabelled(context, request, head, *snapshot, k));
  }
  *reply.mutable_evaluation() = ToProto(Evaluate(queries, k, pairs));
  return absl::OkStatus();
}

absl::Status ScoreStoredModels(Context& context,
                               const v1::ScoreModelsRequest& request,
                               v1::ScoreModelsResponse& reply) {
  if (!request.versions().empty()) {
    RETURN_IF_ERROR(
        CheckCount("versions", request.versions_size(), kMaxScored));
  }
  ASSIGN_OR_RETURN(const Pinned pinned,
                   PinLatest(context, request.collection()));
  const store::Head& head = pinned.view->head;
  store::Store& store = context.runtime.store;
  ASSIGN_OR_RETURN(const auto rows,
                   store.Get(store::ListModels, head.uid, -1, kMaxScored));
  std::vector<int64_t> versions(request.versions().begin(),
                                request.versions().end());
  for (const store::ModelRow& row : rows) {
    if (request.versions().empty()) versions.push_back(row.version);
  }
  std::string label_field = request.label_field();
  if (!request.has_label_field()) {
    ASSIGN_OR_RETURN(label_field, store.Get(NewestLabelField, head, rows));
  }

  ASSIGN_OR_RETURN(const Baselines baselines, store.Get(LoadBaselines, head));
  const Workers workers =
      context.runtime.Background([&] { return context.call.Check(); });
  MemoryBudget::Reservation memory = context.runtime.memory.Hold();
  ASSIGN_OR_RETURN(
      const StoredExamples stored,
      LoadExamples(context.runtime, *pinned.view, label_field,
                   MaxTrainingRows(head.dimension), memory, workers));
  const auto load =
      [&](size_t i) -> absl::StatusOr<std::shared_ptr<const Model>> {
    ASSIGN_OR_RETURN(HashedModel loaded,
                     store.Get(LoadModel, head, versions[i]));
    return std::move(loaded.model);
  };
  ASSIGN_OR_RETURN(
      const ModelScores scores,
      ScoreModels(stored.examples, baselines, versions.size(), load, workers));
  reply = ToProto(scores, versions);
  reply.set_live_version(baselines.live_version);
  return absl::OkStatus();
}

}  // namespace

std::vector<Method> EvaluationMethods() {
  return {{"EvaluateModel", Role::kRead, Lane::kLong, EvaluateModel},
          {"ScoreModels", Role::kRead, Lane::kLong, ScoreStoredModels}};
}

}  // namespace nearbound
