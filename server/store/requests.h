// The replies to recent changes, which make a retry harmless.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/store/connection.h"

namespace nearbound::store {

absl::StatusOr<std::optional<std::string>> FindReply(Connection& db,
                                                     std::string_view id);

// At the end of a write. AlreadyExists if `id` has a reply, for which it waits
// if a simultaneous retry is about to commit one.
absl::Status SaveReply(Connection& db, std::string_view id,
                       std::string_view reply);

}  // namespace nearbound::store
