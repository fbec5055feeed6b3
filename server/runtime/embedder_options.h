#pragma once

#include <string>
#include <vector>

namespace nearbound {

// The embedding endpoints, as the operator has given them.
struct EmbedderOptions {
  std::vector<std::string> endpoints;  // Each NAME=BASE_URL#MODEL.
  // Each NAME=VALUE.
  std::vector<std::string> key_files;
  std::vector<std::string> query_prefixes;
  std::vector<std::string> passage_prefixes;
  // For one request to an endpoint, with its repeats.
  double timeout_seconds = 30;
};

}  // namespace nearbound
