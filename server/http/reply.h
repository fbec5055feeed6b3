// HTTP responses, and the headers that every one of them carries.
#pragma once

#include <microhttpd.h>

#include <string>

#include "absl/status/status.h"

namespace nearbound {

inline constexpr char kJsonType[] = "application/json";
inline constexpr char kJsonLinesType[] = "application/x-ndjson";

// A response whose whole body is known.
struct Reply {
  // With the standard HTTP status for the error's code, or the given one.
  static Reply Failure(const absl::Status& error);
  static Reply Failure(const absl::Status& error, unsigned int http_status);

  // The body is not copied, so the reply must outlive the request.
  MHD_Result Send(MHD_Connection* connection);

  unsigned int http_status = MHD_HTTP_OK;
  const char* content_type = kJsonType;
  std::string body;
  const char* allow = nullptr;  // The verbs to name in a 405.
};

// Sends JSON Lines as `reader` yields them.
MHD_Result SendStream(MHD_Connection* connection,
                      MHD_ContentReaderCallback reader, void* context);

}  // namespace nearbound
