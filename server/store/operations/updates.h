#pragma once

#include <span>
#include <string_view>

#include "nearbound/v1/items.pb.h"
#include "server/store/items.h"
#include "server/store/operations/mutation.h"

namespace nearbound::operations {

// The items that a filter matched.
struct Matched {
  const store::Head& at;
  std::span<const std::string> ids;
  // Asked of each that has been written since.
  absl::FunctionRef<absl::StatusOr<bool>(const store::ItemRow&)> still_matches;
};

// `matched` stands for the request's filter, and is null without one.
absl::Status UpdateItems(const Mutation& mutation,
                         const v1::UpdateItemsRequest& request,
                         const Matched* matched,
                         v1::UpdateItemsResponse& reply);

}  // namespace nearbound::operations
