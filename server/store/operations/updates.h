#pragma once

#include "nearbound/v1/items.pb.h"
#include "server/store/operations/items.h"

namespace nearbound::operations {

// `matched` stands for the request's filter, and is null without one.
absl::Status UpdateItems(const Mutation& mutation,
                         const v1::UpdateItemsRequest& request,
                         const Matched* matched,
                         v1::UpdateItemsResponse& reply);

}  // namespace nearbound::operations
