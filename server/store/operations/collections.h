#pragma once

#include "nearbound/v1/collections.pb.h"
#include "server/store/operations/mutation.h"

namespace nearbound::operations {

// With its model 0. AlreadyExists if the name is taken.
absl::Status CreateCollection(const Mutation& mutation,
                              const store::Schema& schema,
                              const v1::AutoTraining& auto_training);

// Saves what `update` does to the setting, and ends a pause in the training.
absl::Status UpdateAutoTraining(
    const Mutation& mutation,
    absl::FunctionRef<absl::Status(const store::Schema&, v1::AutoTraining&)>
        update);

// Also cancels its jobs. Its rows are left to the sweep.
absl::Status DeleteCollection(const Mutation& mutation);

}  // namespace nearbound::operations
