#include "server/catalog/models.h"

#include "base/hash.h"
#include "base/status.h"
#include "metric/model_file.h"
#include "server/catalog/records.h"
#include "server/training_messages.h"

namespace nearbound {

HashedModel HashedModel::Of(std::shared_ptr<const Model> model) {
  const auto hash = static_cast<int64_t>(StableHash(WriteModelFile(*model)));
  return {std::move(model), hash};
}

absl::StatusOr<HashedModel> LoadModel(store::Connection& db,
                                      const store::Schema& schema,
                                      int64_t version) {
  ASSIGN_OR_RETURN(
      const store::ModelRow row,
      store::ReadModel(db, schema, version, store::ModelFile::kInclude));
  if (static_cast<int64_t>(StableHash(row.file)) != row.hash) {
    return Error(absl::StatusCode::kDataLoss,
                 "model %d of collection \"%s\" is damaged. Activate another, "
                 "or restore a backup.",
                 version, schema.name);
  }
  ASSIGN_OR_RETURN(auto model, ReadModelFile(row.file));
  return HashedModel{std::move(model), row.hash};
}

absl::Status AddModel(store::Connection& db, store::Head& head, int64_t version,
                      const Model& model, v1::Model description) {
  if (model.input_dimension() != head.dimension) {
    return InvalidArgument(
        "the model takes vectors of %d values, but collection \"%s\" holds "
        "vectors of %d",
        model.input_dimension(), head.name, head.dimension);
  }
  if (description.create_time().empty()) {
    ASSIGN_OR_RETURN(const int64_t now, db.Now());
    description.set_create_time(FormatTime(now));
  }
  *description.mutable_summary() = Summarize(model);
  store::ModelRow row = {.version = version,
                         .description = description.SerializeAsString(),
                         .file = WriteModelFile(model)};
  row.hash = static_cast<int64_t>(StableHash(row.file));
  return store::InsertModel(db, head, row);
}

absl::Status AddBaseModel(store::Connection& db, store::Head& head) {
  v1::Model description;
  description.set_origin(v1::Model::BASE);
  RETURN_IF_ERROR(AddModel(db, head, 0,
                           *Model::Untrained(head.dimension, head.metric),
                           description));
  return ActivateModel(db, head, 0);
}

absl::Status ActivateModel(store::Connection& db, store::Head& head,
                           int64_t version) {
  ASSIGN_OR_RETURN(
      const store::ModelRow row,
      store::ReadModel(db, head, version, store::ModelFile::kOmit));
  v1::Model description;
  RETURN_IF_ERROR(Decode(row.description, description));
  if (version != head.live_model) {
    head.previous_model = head.live_model;
    head.previous_hash = head.live_hash;
  }
  ++head.activation;
  head.live_model = version;
  head.live_hash = row.hash;
  head.live_trained_items = description.trained_item_count();
  return absl::OkStatus();
}

absl::Status DescribeModel(const store::Head& head, const store::ModelRow& row,
                           v1::Model& description) {
  RETURN_IF_ERROR(Decode(row.description, description));
  description.set_collection(head.name);
  description.set_version(row.version);
  description.set_live(row.version == head.live_model);
  return absl::OkStatus();
}

}  // namespace nearbound
