// The ids of rows that bring none of their own.
#pragma once

#include <cstdint>
#include <string>

#include "cli/files/item_file.h"
#include "client/client.h"

namespace nearbound {

// One more than the highest id that is a whole number, or 0.
absl::StatusOr<int64_t> NextFreeNumber(const Client& client,
                                       const std::string& collection);

// Fails if a row has the id of an item with another vector, so a file passes if
// it is new to the collection or has been imported before. Reads `file` to its
// end.
absl::Status RefuseOverwriting(const Client& client,
                               const std::string& collection, ItemFile& file);

}  // namespace nearbound
