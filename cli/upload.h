// Writing many items, for `import` and `demo`.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "client/client.h"

namespace nearbound {

// Replaces `item` with the next; false after the last.
using ItemSource = std::function<absl::StatusOr<bool>(v1::Item& item)>;

// Upserts `total` items in order, reading each batch while the one before it is
// being written. Each request is `settings` with items added. An error says
// which rows were written and which were not, and then gives `retry_advice`.
// An item without a vector counts as one of `dimension` values.
absl::StatusOr<v1::UpsertItemsResponse> UploadItems(
    const Client& client, const v1::UpsertItemsRequest& settings,
    size_t dimension, int64_t total, const ItemSource& next,
    const std::string& retry_advice = "");

// Returns once no item is waiting to be linked into the graph.
absl::Status WaitUntilIndexed(const Client& client,
                              const std::string& collection);

// Whether a write that failed so may have taken effect all the same.
bool MayHaveApplied(const absl::Status& failure);

}  // namespace nearbound
