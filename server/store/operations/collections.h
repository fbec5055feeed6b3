#pragma once

#include "nearbound/v1/collections.pb.h"
#include "server/store/aliases.h"
#include "server/store/operations/mutation.h"

namespace nearbound::operations {

// With its model 0. AlreadyExists if the name is taken.
absl::Status CreateCollection(
    const Mutation& mutation, const store::Schema& schema,
    const v1::CreateCollectionRequest& request,
    // If set, part of the same write.
    const std::function<absl::Status(store::Connection&, store::Head&)>& then =
        nullptr);

// `unused_at` is the head at which no item had a field that is to be forgotten,
// or null if none is. `update_training` changes the stored setting.
absl::Status UpdateCollection(
    const Mutation& mutation, const v1::UpdateCollectionRequest& request,
    const store::Head* unused_at,
    absl::FunctionRef<absl::Status(const store::Schema&, v1::AutoTraining&)>
        update_training);

// Also cancels its jobs. Its rows are left to the sweep.
absl::Status DeleteCollection(const Mutation& mutation);

// Points `name` at the mutation's collection. `describe` fills in the reply
// from the alias and that collection's version.
absl::Status SetAlias(
    const Mutation& mutation, const std::string& name,
    absl::FunctionRef<void(const store::Alias&, int64_t)> describe);

absl::Status DeleteAlias(const Mutation& mutation, std::string_view name);

}  // namespace nearbound::operations
