#include "server/store/operations/models.h"

#include "base/status.h"
#include "server/store/job_records.h"
#include "server/store/model_records.h"

namespace nearbound::operations {
namespace {

absl::Status ReadDescription(store::Connection& db, const store::Head& head,
                             int64_t version, v1::Model& description) {
  ASSIGN_OR_RETURN(
      const store::ModelRow row,
      store::ReadModel(db, head, version, store::ModelFile::kOmit));
  return DescribeModel(head, row, description);
}

absl::Status CancelJobsFor(store::Connection& db, const store::Head& head,
                           int64_t version) {
  return CancelUnfinishedJobs(
      db, head.uid, absl::StrFormat("a user activated model %d", version),
      head.copy_job);
}

}  // namespace

absl::Status ListModels(store::Store& store,
                        const v1::ListModelsRequest& request, int64_t after,
                        int64_t size, v1::ListModelsResponse& reply) {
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
  return ReadCollection(store, request.collection(), list);
}

absl::Status GetModel(store::Store& store, std::string_view collection,
                      std::optional<int64_t> version, v1::Model& reply) {
  return ReadCollection(
      store, collection, [&](store::Connection& db, const store::Head& head) {
        return ReadDescription(db, head, version.value_or(head.live_model),
                               reply);
      });
}

absl::Status ExportModel(store::Store& store, std::string_view collection,
                         std::optional<int64_t> version,
                         v1::ExportModelResponse& reply) {
  return ReadCollection(
      store, collection,
      [&](store::Connection& db, const store::Head& head) -> absl::Status {
        ASSIGN_OR_RETURN(
            store::ModelRow row,
            store::ReadModel(db, head, version.value_or(head.live_model),
                             store::ModelFile::kInclude));
        reply.set_model_version(row.version);
        reply.set_file(std::move(row.file));
        return absl::OkStatus();
      });
}

absl::Status ImportModel(const Mutation& mutation, ModelMaker make,
                         v1::Model& reply) {
  return mutation.WriteVersion(
      [&](store::Connection& db, store::Head& head) -> absl::Status {
        ASSIGN_OR_RETURN(const auto model, make(head));
        const int64_t version = head.next_model;
        v1::Model description;
        description.set_origin(v1::Model::IMPORTED);
        RETURN_IF_ERROR(AddModel(db, head, version, *model, description));
        return ReadDescription(db, head, version, reply);
      });
}

absl::Status CancelJobsFor(store::Store& store, const store::Schema& schema,
                           int64_t version) {
  return store.Write([&](store::Connection& db) -> absl::Status {
    ASSIGN_OR_RETURN(const store::Head head, store::ReadHead(db, schema));
    return CancelJobsFor(db, head, version);
  });
}

absl::Status ActivateModel(const Mutation& mutation, int64_t uid,
                           int64_t version, v1::Model& reply) {
  const auto activate = [&](store::Connection& db,
                            store::Head& head) -> absl::Status {
    RETURN_IF_ERROR(nearbound::ActivateModel(db, head, version));
    head.auto_training_paused = 1;
    RETURN_IF_ERROR(CancelJobsFor(db, head, version));
    return ReadDescription(db, head, version, reply);
  };
  return mutation.WriteVersion(activate, {}, uid);
}

absl::Status DeleteModel(const Mutation& mutation, int64_t version) {
  return mutation.WriteVersion(
      [&](store::Connection& db, store::Head& head) {
        return store::DeleteModel(db, head, version);
      },
      {.access = store::Access::kDelete});
}

}  // namespace nearbound::operations
