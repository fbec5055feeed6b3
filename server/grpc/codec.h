// Messages to gRPC's buffers and back.
#pragma once

#include <grpcpp/support/byte_buffer.h>

#include "absl/status/status.h"
#include "server/api.h"
#include "server/call_limits.h"

namespace nearbound {

// `bytes` must be the latest result of message.ByteSizeLong().
grpc::ByteBuffer Encode(const Message& message, size_t bytes);

// gRPC inflates a request without any bound, so the server turns that off and
// Decode does it.
bool IsCompressed(const grpc::ByteBuffer& buffer);

// Parses and empties `buffer`. If that is compressed, `claim` grows by its
// inflated size, which must be within `limits`.
absl::Status Decode(grpc::ByteBuffer& buffer, const CallLimits& limits,
                    MemoryShare::Claim& claim, Message& message);

}  // namespace nearbound
