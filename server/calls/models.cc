#include "metric/model_file.h"
#include "server/calls/method.h"
#include "server/calls/validation.h"
#include "server/jobs/queue.h"
#include "server/store/model_records.h"

namespace nearbound {
namespace {

absl::Status ReadDescription(store::Connection& db, const store::Head& head,
                             int64_t version, v1::Model& description) {
  ASSIGN_OR_RETURN(
      const store::ModelRow row,
      store::ReadModel(db, head, version, store::ModelFile::kOmit));
  return DescribeModel(head, row, description);
}

absl::Status ListModels(Context& context, const v1::ListModelsRequest& request,
                        v1::ListModelsResponse& reply) {
  ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size(), 1000));
  ASSIGN_OR_RETURN(const int64_t after,
                   ParsePageToken(request.page_token(), -1));
  const auto list = [&](store::Connection& db,
                        const store::Head& head) -> absl::Status {
    ASSIGN_OR_RETURN(const auto rows,
                     store::ListModels(db, head.uid, after, size + 1));
    for (const store::ModelRow& row : rows) {
      if (reply.models_size() == size) {
        reply.set_next_page_token(std::to_string(rows[size - 1].version));
        break;
      }
      v1::Model& model = *reply.add_models();
      RETURN_IF_ERROR(DescribeModel(head, row, model));
      if (!request.include_reports()) model.clear_report();
    }
    return absl::OkStatus();
  };
  return ReadCollection(context, request.collection(), list);
}

absl::Status GetModel(Context& context, const v1::GetModelRequest& request,
                      v1::Model& reply) {
  return ReadCollection(context, request.collection(),
                        [&](store::Connection& db, const store::Head& head) {
                          return ReadDescription(
                              db, head, VersionOrLive(request, head), reply);
                        });
}

absl::Status Activate(Context& context, const v1::ActivateModelRequest& request,
                      v1::Model& reply) {
  Mutation mutation(context, request, reply);
  ASSIGN_OR_RETURN(const bool repeated, mutation.WasMade());
  if (repeated) return absl::OkStatus();

  // Needs no view, as another model may be the cure for one that cannot load.
  ASSIGN_OR_RETURN(
      const store::Head seen,
      context.runtime.store.Get(store::FindCollection, request.collection()));
  ASSIGN_OR_RETURN(const auto collection, context.catalog.Open(seen));
  if (!request.has_version() && seen.previous_model == seen.live_model) {
    return FailedPrecondition(
        "no other model of collection \"%s\" has been live, so there is none "
        "to roll back to",
        seen.name);
  }
  const int64_t version =
      request.has_version() ? request.version() : seen.previous_model;
  ASSIGN_OR_RETURN(const HashedModel model,
                   context.runtime.store.Get(LoadModel, seen, version));

  const auto activate = [&](store::Connection& db,
                            store::Head& head) -> absl::Status {
    RETURN_IF_ERROR(ActivateModel(db, head, version));
    head.auto_training_paused = 1;
    ASSIGN_OR_RETURN(const auto jobs, store::UnfinishedJobs(db, head.uid));
    for (const store::JobRow& job : jobs) {
      RETURN_IF_ERROR(CancelJob(
          db, job, absl::StrFormat("a user activated model %d", version)));
    }
    RETURN_IF_ERROR(ReadDescription(db, head, version, reply));
    reply.set_model_token(Token{head.uid, head.activation}.ToString());
    return absl::OkStatus();
  };
  return collection->SwitchTo(
      model, context.runtime.Background([&] { return context.call.Check(); }),
      [&] { return mutation.WriteVersion(activate, seen.uid); });
}

absl::Status DeleteModel(Context& context,
                         const v1::DeleteModelRequest& request,
                         v1::DeleteModelResponse& reply) {
  return Mutation(context, request, reply)
      .WriteVersion([&](store::Connection& db, store::Head& head) {
        return store::DeleteModel(db, head, request.version());
      });
}

absl::Status ExportModel(Context& context,
                         const v1::ExportModelRequest& request,
                         v1::ExportModelResponse& reply) {
  return ReadCollection(
      context, request.collection(),
      [&](store::Connection& db, const store::Head& head) -> absl::Status {
        ASSIGN_OR_RETURN(
            store::ModelRow row,
            store::ReadModel(db, head, VersionOrLive(request, head),
                             store::ModelFile::kInclude));
        reply.set_model_version(row.version);
        reply.set_file(std::move(row.file));
        return absl::OkStatus();
      });
}

absl::StatusOr<std::shared_ptr<const Model>> FromMatrix(
    const v1::ImportModelRequest::Matrix& matrix, BaseMetric metric) {
  // A restriction would saturate at a scale that the user never chose.
  ModelParameters parameters = Model::Untrained(1, metric)->parameters();
  parameters.input_dimension = matrix.rows_size();
  if (metric == BaseMetric::kCosine) parameters.radius = 1;
  for (size_t i = 0; i < matrix.rows_size(); ++i) {
    const std::span<const float> row = ValuesOf(matrix.rows(i));
    if (row.empty() || row.size() != matrix.rows(0).values_size()) {
      return InvalidArgument(
          "matrix.rows[%d] has %d values; every row must have as many as the "
          "first, and at least one",
          i, row.size());
    }
    parameters.weights.insert(parameters.weights.end(), row.begin(), row.end());
  }
  return Model::Create(std::move(parameters));
}

absl::Status ImportModel(Context& context,
                         const v1::ImportModelRequest& request,
                         v1::Model& reply) {
  if (request.source_case() == v1::ImportModelRequest::SOURCE_NOT_SET) {
    return InvalidArgument("the request has neither a file nor a matrix");
  }
  return Mutation(context, request, reply)
      .WriteVersion(
          [&](store::Connection& db, store::Head& head) -> absl::Status {
            ASSIGN_OR_RETURN(const auto model,
                             request.has_matrix()
                                 ? FromMatrix(request.matrix(), head.metric)
                                 : ReadModelFile(request.file()));
            const int64_t version = head.next_model;
            v1::Model description;
            description.set_origin(v1::Model::IMPORTED);
            RETURN_IF_ERROR(AddModel(db, head, version, *model, description));
            return ReadDescription(db, head, version, reply);
          });
}

}  // namespace

std::vector<Method> ModelMethods() {
  return {{"ListModels", Role::kRead, Lane::kRead, ListModels},
          {"GetModel", Role::kRead, Lane::kRead, GetModel},
          {"ActivateModel", Role::kAdmin, Lane::kLong, Activate},
          {"DeleteModel", Role::kAdmin, Lane::kWrite, DeleteModel},
          {"ExportModel", Role::kRead, Lane::kRead, ExportModel},
          {"ImportModel", Role::kAdmin, Lane::kWrite, ImportModel}};
}

}  // namespace nearbound
