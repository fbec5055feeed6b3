#pragma once

#include <memory>

#include "cli/files/table_reader.h"
#include "cli/files/text_input.h"

namespace nearbound {

// The rows of JSON Lines, or of one JSON array of any size. The member b of a
// nested object a is the column "a.b", and a row that is a list is the column
// "vector". NaN, as Python writes it, is null. `text` must outlive the result.
absl::StatusOr<std::unique_ptr<TableReader>> OpenJsonTable(TextInput& text);

}  // namespace nearbound
