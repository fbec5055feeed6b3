// A collection's numbered models.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/store/collections.h"
#include "server/store/connection.h"

namespace nearbound::store {

struct ModelRow {
  int64_t version = 0;
  int64_t hash = 0;         // Of `file`.
  std::string description;  // An encoded v1::Model.
  std::string file;
};

enum class ModelFile { kOmit, kInclude };

// Adds `row` under its version, which later models will follow, and deletes the
// oldest that are not protected.
absl::Status InsertModel(Connection& db, Head& head, const ModelRow& row);

absl::Status UpdateDescription(Connection& db, int64_t uid, int64_t version,
                               std::string_view description);

// NotFound says how to see the versions.
absl::StatusOr<ModelRow> ReadModel(Connection& db, const Schema& schema,
                                   int64_t version, ModelFile file);

// Oldest first, without their files.
absl::StatusOr<std::vector<ModelRow>> ListModels(Connection& db, int64_t uid,
                                                 int64_t after, int64_t limit);

// FailedPrecondition for model 0, the live model, the one before it and one on
// trial.
absl::Status DeleteModel(Connection& db, const Head& head, int64_t version);

}  // namespace nearbound::store
