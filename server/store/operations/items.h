#pragma once

#include <span>

#include "nearbound/v1/items.pb.h"
#include "server/store/items.h"
#include "server/store/operations/mutation.h"
#include "server/store/validation.h"

namespace nearbound::operations {

// `batch` is the request's items, checked against `schema`. NotFound if the
// collection was deleted, or created anew, since.
absl::Status UpsertItems(const Mutation& mutation, const store::Schema& schema,
                         const v1::UpsertItemsRequest& request, ItemBatch batch,
                         v1::UpsertItemsResponse& reply);

// Without `allow_missing`, NotFound names the first id that does not exist. If
// the ids were chosen as of a head, items written after it are spared.
absl::Status DeleteItems(const Mutation& mutation,
                         std::span<const std::string_view> ids,
                         bool allow_missing, const store::Head* chosen_at,
                         v1::DeleteItemsResponse& reply);

}  // namespace nearbound::operations
