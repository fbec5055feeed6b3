#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "base/metadata.h"

namespace nearbound {

// The fields of an ItemRow's `metadata`. DataLoss if that is damaged.
absl::StatusOr<Metadata> DecodeMetadata(std::string_view bytes);

}  // namespace nearbound
