#pragma once

#include <span>

#include "nearbound/v1/items.pb.h"
#include "server/store/items.h"
#include "server/store/operations/mutation.h"
#include "server/store/validation.h"

namespace nearbound::operations {

// Part of a write: store::WriteItems, with all that follows from it.
absl::Status WriteRows(store::Connection& db, store::Head& head,
                       std::span<const store::ItemRow> rows,
                       int64_t earlier = 0);

// `batch` is the request's items, checked against `schema`. NotFound if the
// collection was deleted, or created anew, since.
absl::Status UpsertItems(const Mutation& mutation, const store::Schema& schema,
                         const v1::UpsertItemsRequest& request, ItemBatch batch,
                         v1::UpsertItemsResponse& reply);

// The items that a filter matched.
struct Matched {
  // Whether `row`, which is one of them, matches as it is now.
  absl::StatusOr<bool> Holds(const store::ItemRow& row) const {
    return row.version <= at.version ? true : matches(row);
  }

  store::Head at;
  std::span<const std::string> ids;
  std::function<absl::StatusOr<bool>(const store::ItemRow&)> matches;
};

// `matched` stands for the request's filter, and is null without one.
absl::Status DeleteItems(const Mutation& mutation,
                         const v1::DeleteItemsRequest& request,
                         const Matched* matched,
                         v1::DeleteItemsResponse& reply);

// For work that holds stored metadata, which it bounds to 4 MiB.
inline constexpr size_t kItemsPerStep = 64;

}  // namespace nearbound::operations
