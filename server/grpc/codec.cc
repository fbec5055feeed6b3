#include "server/grpc/codec.h"

#include <google/protobuf/message.h>
#include <grpc/byte_buffer.h>
#include <grpcpp/support/proto_buffer_reader.h>
#include <zlib.h>

#include <tuple>
#include <type_traits>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "base/status.h"

namespace nearbound {
namespace {

constexpr size_t kPieceBytes = 32 << 10;

// Protobuf's GzipInputStream would take data that is cut short for whole.
absl::Status Inflate(grpc::ByteBuffer& buffer, const CallLimits& limits,
                     MemoryShare::Claim& claim) {
  constexpr int kGzipOrDeflate = MAX_WBITS + 32;
  const size_t packed_bytes = buffer.Length();
  grpc::ProtoBufferReader packed(&buffer);
  z_stream stream = {};
  int result = inflateInit2(&stream, kGzipOrDeflate);
  const absl::Cleanup end = [&] { inflateEnd(&stream); };
  std::vector<grpc::Slice> pieces;
  while (result == Z_OK) {
    const void* data = nullptr;
    if (int size = 0; stream.avail_in == 0 && packed.Next(&data, &size)) {
      stream.next_in = static_cast<Bytef*>(const_cast<void*>(data));
      stream.avail_in = size;
    }
    Bytef piece[kPieceBytes];
    stream.next_out = piece;
    stream.avail_out = sizeof(piece);
    result = inflate(&stream, Z_NO_FLUSH);
    RETURN_IF_ERROR(limits.CheckRequestSize(stream.total_out));
    RETURN_IF_ERROR(claim.TryResize(packed_bytes + stream.total_out));
    pieces.emplace_back(piece, sizeof(piece) - stream.avail_out);
  }
  if (result != Z_STREAM_END || stream.total_in != packed_bytes) {
    // The code that gRPC's specification gives this case.
    return absl::InternalError(
        "the request is marked as compressed, but is not whole gzip or deflate "
        "data. Use one of those, or no compression.");
  }
  grpc::ByteBuffer(pieces.data(), pieces.size()).Swap(&buffer);
  return absl::OkStatus();
}

}  // namespace

grpc::ByteBuffer Encode(const Message& message, size_t bytes) {
  const grpc::Slice slice(bytes);
  std::ignore = message.SerializeWithCachedSizesToArray(
      const_cast<uint8_t*>(slice.begin()));
  return {&slice, 1};
}

bool IsCompressed(const grpc::ByteBuffer& buffer) {
  // Only the C buffer tells, and the class is nothing but a pointer to that.
  static_assert(std::is_standard_layout_v<grpc::ByteBuffer> &&
                sizeof(buffer) == sizeof(void*));
  const auto* inner = reinterpret_cast<grpc_byte_buffer* const&>(buffer);
  return inner->data.raw.compression != GRPC_COMPRESS_NONE;
}

absl::Status Decode(grpc::ByteBuffer& buffer, const CallLimits& limits,
                    MemoryShare::Claim& claim, Message& message) {
  const absl::Cleanup clear = [&] { buffer.Clear(); };
  if (IsCompressed(buffer)) RETURN_IF_ERROR(Inflate(buffer, limits, claim));
  // Strings are copied out, and inherit the claim once the buffer is freed.
  MemoryBudget::Reservation copies;
  if (const size_t bytes = buffer.Length(); bytes > MemoryShare::kSmallBytes) {
    ASSIGN_OR_RETURN(copies,
                     limits.memory.Reserve(bytes, MemoryBudget::Purpose::kCall,
                                           "parsing this request"));
  }
  grpc::ProtoBufferReader reader(&buffer);
  if (message.ParseFromZeroCopyStream(&reader)) return absl::OkStatus();
  return InvalidArgument(
      "the request is not a valid %s. Check that its strings are UTF-8.",
      message.GetTypeName());
}

}  // namespace nearbound
