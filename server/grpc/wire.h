// How gRPC writes messages, deadlines and errors into HTTP/2.
#pragma once

#include <chrono>
#include <cstddef>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/api.h"

namespace nearbound::wire {

struct Frame {
  std::string bytes;
  size_t size = 0;  // Of `bytes`, once they have all arrived.
  bool compressed = false;
};

// Cuts a stream's data, however it was split on the way, into its messages.
class Deframer {
 public:
  // `admit` is given each message's size before memory is set aside for it. Its
  // error is returned, after which Feed must not be called again.
  absl::Status Feed(std::string_view data,
                    absl::FunctionRef<absl::Status(size_t)> admit);

  // Whether the data so far ends within a message.
  bool partial() const { return !prefix_.empty(); }

  // The messages that are whole and not yet taken.
  std::list<Frame>& frames() { return frames_; }
  const std::list<Frame>& frames() const { return frames_; }

 private:
  std::string prefix_;
  Frame next_;
  std::list<Frame> frames_;
};

// Inflates gzip and deflate, to at most `limit` bytes.
absl::Status Decode(const Frame& frame, size_t limit, Message& message);

std::string Encode(const Message& message);

// From a grpc-timeout header. Empty if it is malformed or over a year.
std::optional<std::chrono::nanoseconds> ParseTimeout(std::string_view text);

// For a grpc-message header.
std::string PercentEncode(std::string_view text);

}  // namespace nearbound::wire
