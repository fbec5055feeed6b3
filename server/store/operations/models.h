#pragma once

#include <memory>
#include <optional>

#include "metric/model.h"
#include "nearbound/v1/models.pb.h"
#include "server/store/operations/mutation.h"

namespace nearbound::operations {

// Oldest first, from the first above `after`.
absl::Status ListModels(store::Store& store,
                        const v1::ListModelsRequest& request, int64_t after,
                        int64_t size, v1::ListModelsResponse& reply);

// No version means the live model.
absl::Status GetModel(store::Store& store, std::string_view collection,
                      std::optional<int64_t> version, v1::Model& reply);
absl::Status ExportModel(store::Store& store, std::string_view collection,
                         std::optional<int64_t> version,
                         v1::ExportModelResponse& reply);

using ModelMaker =
    absl::FunctionRef<absl::StatusOr<std::shared_ptr<const Model>>(
        const store::Schema&)>;

// Stores what `make` returns under the next version.
absl::Status ImportModel(const Mutation& mutation, ModelMaker make,
                         v1::Model& reply);

// Cancels the unfinished jobs, as a user is activating `version`.
absl::Status CancelJobsFor(store::Store& store, const store::Schema& schema,
                           int64_t version);

// A user's choice, which cancels the unfinished jobs and pauses automatic
// training. The collection must have `uid`.
absl::Status ActivateModel(const Mutation& mutation, int64_t uid,
                           int64_t version, v1::Model& reply);

absl::Status DeleteModel(const Mutation& mutation, int64_t version);

}  // namespace nearbound::operations
