#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/embed/http_client.h"
#include "server/embed/settings.h"

namespace nearbound::embed {

using Embeddings = std::vector<std::vector<float>>;

// Speaks OpenAI's protocol for embeddings. Thread-safe.
class Endpoint {
 public:
  // The most that Text Embeddings Inference takes by default.
  static constexpr size_t kMaxInputs = 32;
  static constexpr size_t kMaxBytesPerValue = 32;

  explicit Endpoint(EndpointSettings settings)
      : settings_(std::move(settings)), client_(settings_.url, settings_.key) {}

  const EndpointSettings& settings() const { return settings_; }

  // A vector for each input, of whatever length. It tries again after a passing
  // failure, within the timeout. A message goes on from "the embedder".
  //
  // InvalidArgument: it refuses one of the inputs, or so many.
  // Internal: it fails on them, as some do on a text that is too long.
  // FailedPrecondition: its key, URL or model is wrong, or its reply is.
  // Unavailable: it is down, slow or overloaded.
  absl::StatusOr<Embeddings> Embed(std::span<const std::string> inputs,
                                   const Workers& workers);

 private:
  absl::Status FailureOf(const HttpClient::Reply& reply) const;

  const EndpointSettings settings_;
  HttpClient client_;
};

}  // namespace nearbound::embed
