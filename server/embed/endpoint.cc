#include "server/embed/endpoint.h"

#include <simdjson.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "metric/model.h"

namespace nearbound::embed {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

// For failures that do not say when to try again.
constexpr int kMaxAttempts = 4;
constexpr milliseconds kFirstPause{100};
constexpr size_t kMaxReplyBytes =
    Endpoint::kMaxInputs * kMaxDimension * 2 * Endpoint::kMaxBytesPerValue;

absl::StatusOr<Embeddings> ParseReply(const std::string& body, size_t count) {
  Embeddings vectors(count);
  try {
    simdjson::dom::parser parser;
    const simdjson::dom::array data = parser.parse(body)["data"];
    if (data.size() != count)
      return FailedPrecondition("gave %d vectors for %d texts", data.size(),
                                count);
    for (uint64_t position = 0; const simdjson::dom::element entry : data) {
      // Some leave out an index of 0, or all of them.
      const uint64_t index =
          entry["index"].is_uint64() ? uint64_t{entry["index"]} : position;
      ++position;
      if (index >= count || !vectors[index].empty())
        return FailedPrecondition("gave a vector the wrong index, %d", index);
      for (const double value : simdjson::dom::array(entry["embedding"]))
        vectors[index].push_back(
            std::clamp<double>(value, -2 * kMaxMagnitude, 2 * kMaxMagnitude));
    }
  } catch (const simdjson::simdjson_error&) {
    return FailedPrecondition(
        "gave a reply that is not a list of vectors. Check that its URL is "
        "that of an OpenAI-compatible API");
  }
  return vectors;
}

bool QuotesPartOf(std::string_view key, std::string_view text) {
  const size_t length = std::min<size_t>(key.size(), 8);
  for (size_t i = 0; length > 0 && i + length <= key.size(); ++i) {
    if (text.find(key.substr(i, length)) != text.npos) return true;
  }
  return false;
}

absl::Status WaitUntil(steady_clock::time_point end, const Workers& workers) {
  while (steady_clock::now() < end) {
    RETURN_IF_ERROR(workers.Check());
    std::this_thread::sleep_for(milliseconds(20));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Endpoint::FailureOf(const HttpClient::Reply& reply) const {
  const int status = reply.status;
  // Such a reply may quote a part of the key.
  if (status == 401 || status == 403)
    return FailedPrecondition("refused the server's key (HTTP %d)", status);
  std::string said = reply.body.substr(0, 1000);
  if (QuotesPartOf(settings_.key, said)) said = "(a reply that quotes the key)";
  absl::RemoveExtraAsciiWhitespace(&said);
  std::ranges::replace_if(said, std::not_fn(absl::ascii_isprint), '?');
  absl::StatusCode code = absl::StatusCode::kFailedPrecondition;
  if (status == 400 || status == 413 || status == 422)
    code = absl::StatusCode::kInvalidArgument;
  if (status == 408 || status == 409 || status == 429 || status > 500)
    code = absl::StatusCode::kUnavailable;
  if (status == 500) code = absl::StatusCode::kInternal;
  return Error(code, "answered with HTTP %d: %.300s", status, said);
}

absl::StatusOr<Embeddings> Endpoint::Embed(std::span<const std::string> inputs,
                                           const Workers& workers) {
  using nlohmann::json;
  const std::string request =
      json{{"model", settings_.model},
           {"input", std::vector(inputs.begin(), inputs.end())}}
          .dump(-1, ' ', false, json::error_handler_t::replace);
  const steady_clock::time_point end = steady_clock::now() + settings_.timeout;
  for (int attempt = 1;; ++attempt) {
    const auto reply = client_.Post(
        request, std::chrono::ceil<milliseconds>(end - steady_clock::now()),
        kMaxReplyBytes, workers);
    RETURN_IF_ERROR(workers.Check());
    if (reply.ok() && reply->status == 200)
      return ParseReply(reply->body, inputs.size());
    absl::Status failure =
        reply.ok() ? FailureOf(*reply)
                   : Error(absl::StatusCode::kUnavailable, "gave no answer: %s",
                           reply.status().message());
    const milliseconds asked = reply.ok() ? reply->retry_after : milliseconds();
    const steady_clock::time_point next =
        steady_clock::now() +
        std::max(asked, kFirstPause * (1 << std::min(attempt - 1, 4)));
    if (!absl::IsUnavailable(failure) || next >= end ||
        (asked <= milliseconds() && attempt >= kMaxAttempts))
      return failure;
    RETURN_IF_ERROR(WaitUntil(next, workers));
  }
}

}  // namespace nearbound::embed
