#pragma once

#include <span>
#include <string_view>

#include "server/store/store.h"

namespace nearbound::store {

// Element N takes a store from format N to format N + 1; format 0 is empty.
std::span<const std::string_view> Migrations();

// Inside a write, brings the store to the last format of `migrations`.
// FailedPrecondition, with nothing changed, if it has a later one.
absl::Status Migrate(Connection& db,
                     std::span<const std::string_view> migrations);

// Readies the store for a starting server. Safe to repeat. It only reads a
// shared database that has the current format.
absl::Status Prepare(Store& store);

}  // namespace nearbound::store
