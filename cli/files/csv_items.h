#pragma once

#include "cli/files/item_reader.h"

namespace nearbound {

// Reads a table whose columns are an id, a vector's values and metadata, in any
// order. `text` must outlive the result.
absl::StatusOr<std::unique_ptr<ItemReader>> OpenCsvItems(TextInput& text,
                                                         const Layout& layout);

}  // namespace nearbound
