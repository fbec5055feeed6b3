// The replies to recent changes, which make a retry harmless.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/store/connection.h"

namespace nearbound::store {

absl::StatusOr<std::optional<std::string>> FindReply(Connection& db,
                                                     std::string_view id);

// At the start of a write: the earlier reply, or else a claim on `id` that
// makes a simultaneous retry wait for this write's outcome.
absl::StatusOr<std::optional<std::string>> ClaimRequest(Connection& db,
                                                        std::string_view id);

absl::Status SaveReply(Connection& db, std::string_view id,
                       std::string_view reply);

}  // namespace nearbound::store
