#pragma once

#include <memory>

#include "cli/files/item_reader.h"
#include "cli/files/table_reader.h"

namespace nearbound {

// Reads a table whose columns are an id, a vector and metadata, in any order.
absl::StatusOr<std::unique_ptr<ItemReader>> OpenTableItems(
    std::unique_ptr<TableReader> table, const Layout& layout,
    const Destination& destination, bool has_vectors);

}  // namespace nearbound
