// A model as bytes, for the store and for export. The container is safetensors:
// an 8-byte length, a JSON header, then little-endian float32 arrays. The
// settings, and the format's version, are strings under "__metadata__".
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "metric/model.h"

namespace nearbound {

std::string WriteModelFile(const Model& model);

// `bytes` may come from anyone. InvalidArgument says what is wrong with them,
// including that a newer release wrote them.
absl::StatusOr<std::shared_ptr<const Model>> ReadModelFile(
    std::string_view bytes);

}  // namespace nearbound
