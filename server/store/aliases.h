#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/collections.h"

namespace nearbound::store {

struct Alias {
  bool operator==(const Alias&) const = default;

  std::string name;
  // New each time that it is set, and of one sequence with collections' uids.
  int64_t uid = 0;
  std::string collection;
  int64_t collection_uid = 0;
};

absl::StatusOr<std::optional<Alias>> FindAlias(Connection& db,
                                               std::string_view name);

// Those with names after `after`, in order.
absl::StatusOr<std::vector<Alias>> ListAliases(Connection& db,
                                               std::string_view after,
                                               int64_t limit);

// Part of a write to `target`. AlreadyExists if a collection has the name.
absl::StatusOr<Alias> SetAlias(Connection& db, std::string_view name,
                               const Head& target);

// NotFound if there is none.
absl::Status DeleteAlias(Connection& db, std::string_view name);

// FailedPrecondition if one points to `collection`.
absl::Status CheckHasNoAlias(Connection& db, const Schema& collection);

}  // namespace nearbound::store
