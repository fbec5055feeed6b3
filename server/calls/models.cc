#include "server/store/operations/models.h"

#include "metric/model_file.h"
#include "server/calls/method.h"
#include "server/store/hashed_model.h"
#include "server/store/validation.h"

namespace nearbound {
namespace {

absl::Status ListModels(Context& context, const v1::ListModelsRequest& request,
                        v1::ListModelsResponse& reply) {
  ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size(), 1000));
  ASSIGN_OR_RETURN(const int64_t after,
                   ParsePageToken(request.page_token(), -1));
  return operations::ListModels(context.runtime.store, request, after, size,
                                reply);
}

absl::Status GetModel(Context& context, const v1::GetModelRequest& request,
                      v1::Model& reply) {
  return operations::GetModel(context.runtime.store, request.collection(),
                              VersionOf(request), reply);
}

absl::Status Activate(Context& context, const v1::ActivateModelRequest& request,
                      v1::Model& reply) {
  operations::Mutation mutation = MutationOf(context, request, reply);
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

  mutation.describe = [&](const store::Head& head) {
    reply.set_model_token(Token{head.uid, head.activation}.ToString());
    return absl::OkStatus();
  };
  // First, so that no job's model goes live while this one's index is built.
  RETURN_IF_ERROR(
      operations::CancelJobsFor(context.runtime.store, seen, version));
  return collection->model_switch.SwitchTo(
      model, ModelSwitch::Requester::kUser,
      context.runtime.Background([&] { return context.call.Check(); }), [&] {
        return operations::ActivateModel(mutation, seen.uid, version, reply);
      });
}

absl::Status DeleteModel(Context& context,
                         const v1::DeleteModelRequest& request,
                         v1::DeleteModelResponse& reply) {
  return operations::DeleteModel(MutationOf(context, request, reply),
                                 request.version());
}

absl::Status ExportModel(Context& context,
                         const v1::ExportModelRequest& request,
                         v1::ExportModelResponse& reply) {
  return operations::ExportModel(context.runtime.store, request.collection(),
                                 VersionOf(request), reply);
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
  const auto make = [&](const store::Schema& schema) {
    return request.has_matrix() ? FromMatrix(request.matrix(), schema.metric)
                                : ReadModelFile(request.file());
  };
  return operations::ImportModel(MutationOf(context, request, reply), make,
                                 reply);
}

}  // namespace

std::vector<Method> ModelMethods() {
  return {{"ListModels", Role::kRead, Lane::kRead, ListModels},
          {"GetModel", Role::kRead, Lane::kRead, GetModel},
          {"ActivateModel", Role::kAdmin, Lane::kActivate, Activate},
          {"DeleteModel", Role::kAdmin, Lane::kWrite, DeleteModel},
          {"ExportModel", Role::kRead, Lane::kRead, ExportModel},
          {"ImportModel", Role::kAdmin, Lane::kWrite, ImportModel}};
}

}  // namespace nearbound
