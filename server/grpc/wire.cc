#include "server/grpc/wire.h"

#include <arpa/inet.h>
#include <google/protobuf/message.h>
#include <zlib.h>

#include <cstring>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "server/traffic.h"

namespace nearbound::wire {
namespace {

// A flag for compression, then the size, big-endian.
constexpr size_t kPrefixBytes = 5;

// Moves bytes from `data` until `to` has `size`, and tells whether it does.
bool Fill(std::string& to, size_t size, std::string_view& data) {
  const std::string_view taken = data.substr(0, size - to.size());
  to += taken;
  data.remove_prefix(taken.size());
  return to.size() == size;
}

// Protobuf's GzipInputStream would take data that is cut short for whole.
absl::StatusOr<std::string> Inflate(const std::string& packed, size_t limit) {
  constexpr int kEitherFormat = MAX_WBITS + 32;
  z_stream stream = {
      .next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data())),
      .avail_in = static_cast<uInt>(packed.size())};
  int result = inflateInit2(&stream, kEitherFormat);
  const absl::Cleanup end = [&] { inflateEnd(&stream); };
  std::string bytes;
  while (result == Z_OK) {
    char piece[16 << 10];
    stream.next_out = reinterpret_cast<Bytef*>(piece);
    stream.avail_out = sizeof(piece);
    result = inflate(&stream, Z_NO_FLUSH);
    if (stream.total_out > limit) return RequestTooLarge(limit);
    bytes.append(piece, sizeof(piece) - stream.avail_out);
  }
  if (result == Z_STREAM_END && stream.avail_in == 0) return bytes;
  return absl::UnimplementedError(
      "the request is compressed, but is not whole gzip or deflate data. Use "
      "one of those, or no compression.");
}

}  // namespace

absl::Status Deframer::Feed(std::string_view data,
                            absl::FunctionRef<absl::Status(size_t)> admit) {
  while (!data.empty()) {
    if (prefix_.size() < kPrefixBytes) {
      if (!Fill(prefix_, kPrefixBytes, data)) break;
      uint32_t size = 0;
      std::memcpy(&size, &prefix_[1], sizeof(size));
      next_ = {.size = ntohl(size), .compressed = prefix_[0] != 0};
      RETURN_IF_ERROR(admit(next_.size));
      next_.bytes.reserve(next_.size);
    }
    if (!Fill(next_.bytes, next_.size, data)) break;
    frames_.push_back(std::move(next_));
    prefix_.clear();
  }
  return absl::OkStatus();
}

absl::Status Decode(const Frame& frame, size_t limit, Message& message) {
  std::string inflated;
  if (frame.compressed) {
    ASSIGN_OR_RETURN(inflated, Inflate(frame.bytes, limit));
  }
  if (message.ParseFromString(frame.compressed ? inflated : frame.bytes))
    return absl::OkStatus();
  return InvalidArgument(
      "the request is not a valid %s. Check that its strings are UTF-8.",
      message.GetTypeName());
}

std::string Encode(const Message& message) {
  const size_t size = message.ByteSizeLong();
  std::string bytes(kPrefixBytes + size, '\0');
  const uint32_t big_endian = htonl(size);
  std::memcpy(&bytes[1], &big_endian, sizeof(big_endian));
  message.SerializeWithCachedSizesToArray(
      reinterpret_cast<uint8_t*>(bytes.data()) + kPrefixBytes);
  return bytes;
}

std::optional<std::chrono::nanoseconds> ParseTimeout(std::string_view text) {
  constexpr std::string_view kUnits = "HMSmun";
  constexpr int64_t kNanoseconds[] = {
      3'600'000'000'000, 60'000'000'000, 1'000'000'000, 1'000'000, 1'000, 1};
  constexpr int64_t kYear = kNanoseconds[0] * 24 * 365;
  if (text.empty()) return std::nullopt;
  const size_t unit = kUnits.find(text.back());
  uint32_t count = 0;
  if (unit == std::string_view::npos ||
      !absl::SimpleAtoi({text.data(), text.size() - 1}, &count) ||
      count > kYear / kNanoseconds[unit]) {
    return std::nullopt;
  }
  return std::chrono::nanoseconds(count * kNanoseconds[unit]);
}

std::string PercentEncode(std::string_view text) {
  std::string encoded;
  for (const char& byte : text) {
    // HTTP/2 forbids a space at either end of a value.
    const bool inner = &byte != &text.front() && &byte != &text.back();
    if ((byte > ' ' && byte <= '~' && byte != '%') || (byte == ' ' && inner)) {
      encoded += byte;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<uint8_t>(byte));
    }
  }
  return encoded;
}

}  // namespace nearbound::wire
