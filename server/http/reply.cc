#include "server/http/reply.h"

#include "server/http/json_printer.h"

namespace nearbound {
namespace {

// The console's own files and inline thumbnails, and nothing else.
constexpr char kContentSecurityPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

// The mapping of google/rpc/code.proto.
unsigned int HttpStatus(absl::StatusCode code) {
  using enum absl::StatusCode;
  switch (code) {
    case kInvalidArgument:
    case kFailedPrecondition:
    case kOutOfRange:
      return 400;
    case kUnauthenticated:
      return 401;
    case kPermissionDenied:
      return 403;
    case kNotFound:
      return 404;
    case kAlreadyExists:
    case kAborted:
      return 409;
    case kResourceExhausted:
      return 429;
    case kCancelled:
      return 499;
    case kUnimplemented:
      return 501;
    case kUnavailable:
      return 503;
    case kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

// Takes over `response`.
MHD_Result Queue(MHD_Connection* connection, const Reply& head,
                 MHD_Response* response) {
  const auto add = [response](const char* name, const char* value) {
    MHD_add_response_header(response, name, value);
  };
  if (response == nullptr) return MHD_NO;
  add("Content-Type", head.content_type);
  add("Cache-Control", "no-store");
  add("Content-Security-Policy", kContentSecurityPolicy);
  add("Cross-Origin-Resource-Policy", "same-origin");
  add("Referrer-Policy", "same-origin");
  add("X-Content-Type-Options", "nosniff");
  if (head.allow != nullptr) add("Allow", head.allow);
  if (head.http_status == MHD_HTTP_UNAUTHORIZED) {
    add("WWW-Authenticate", "Bearer");
  }
  // Or nginx would hold back a stream's lines until its buffer is full.
  if (head.content_type == kJsonLinesType) add("X-Accel-Buffering", "no");
  const MHD_Result result =
      MHD_queue_response(connection, head.http_status, response);
  MHD_destroy_response(response);
  return result;
}

}  // namespace

Reply Reply::Failure(const absl::Status& error) {
  return Failure(error, HttpStatus(error.code()));
}

Reply Reply::Failure(const absl::Status& error, unsigned int http_status) {
  return {.http_status = http_status, .body = ErrorLine(error)};
}

MHD_Result Reply::Send(MHD_Connection* connection) {
  return Queue(connection, *this,
               MHD_create_response_from_buffer(body.size(), body.data(),
                                               MHD_RESPMEM_PERSISTENT));
}

MHD_Result SendStream(MHD_Connection* connection,
                      MHD_ContentReaderCallback reader, void* context) {
  constexpr size_t kBlockBytes = 32 << 10;
  return Queue(connection, {.content_type = kJsonLinesType},
               MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, kBlockBytes,
                                                 reader, context, nullptr));
}

}  // namespace nearbound
