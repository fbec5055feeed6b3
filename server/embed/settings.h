#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/runtime/embedder_options.h"

namespace nearbound::embed {

// An OpenAI-compatible endpoint, as the operator has named it.
struct EndpointSettings {
  std::string name;
  std::string url;  // Of the call itself.
  std::string model;
  std::string key;  // May be empty.
  std::string query_prefix;
  std::string passage_prefix;
  std::chrono::milliseconds timeout{};
};

// Reads the keys too, from their files or the environment. No error holds a key
// or a URL, which may hide one.
absl::StatusOr<std::vector<EndpointSettings>> ReadSettings(
    const EmbedderOptions& options);

}  // namespace nearbound::embed
