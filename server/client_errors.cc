#include "server/client_errors.h"

#include <nlohmann/json.hpp>

namespace nearbound {
namespace {

// gRPC's clients refuse 8 KB of headers, and one byte can take three there.
constexpr size_t kMaxMessageBytes = 2000;

}  // namespace

std::string ClientMessage(const absl::Status& status) {
  using Json = nlohmann::json;
  if (status.message().empty()) return "";
  // The printer leaves out the bytes that are no part of a whole character.
  const Json cut = std::string(status.message().substr(0, kMaxMessageBytes));
  return Json::parse(cut.dump(-1, ' ', false, Json::error_handler_t::ignore))
      .get<std::string>();
}

absl::Status ServerStopping() {
  return absl::UnavailableError("the server is stopping. Try again shortly.");
}

}  // namespace nearbound
