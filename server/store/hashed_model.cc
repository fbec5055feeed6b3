#include "server/store/hashed_model.h"

#include "base/hash.h"
#include "base/status.h"
#include "metric/model_file.h"
#include "server/store/models.h"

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

}  // namespace nearbound
