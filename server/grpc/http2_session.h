#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "server/api.h"
#include "server/grpc/grpc_call.h"
#include "server/grpc/routes.h"
#include "server/traffic.h"

struct nghttp2_session;

namespace nearbound {

// What the sessions of one server share.
struct Front {
  Api& api;
  Traffic traffic;
  bool has_spare_threads;
  const Routes routes{api};
};

// The HTTP/2 of one connection, on nghttp2: bytes come in, calls are made, and
// bytes go out. It knows nothing of sockets, and belongs to one thread.
// Destruction cancels its calls.
class Http2Session {
 public:
  using Clock = GrpcCall::Clock;

  // For a stream, gives a function by which another thread has Resume called.
  using Waker = std::function<std::function<void()>(int32_t stream)>;

  Http2Session(Front& front, Waker waker);
  ~Http2Session();

  // False if the client has broken the protocol, and should be hung up on.
  bool Receive(std::string_view bytes);
  void Resume(int32_t stream);
  // To be called about ten times a second.
  void Tick(Clock::time_point now);

  // Asks the client to make its further calls on another connection, and takes
  // none once it has agreed or `patience` has passed.
  void Retire(Clock::duration patience);

  // Replaces `bytes` with the next ones to send, if any. To be called after any
  // of the above, and again once those are sent.
  void Produce(std::string& bytes);

  // Whether the client has begun to speak HTTP/2.
  bool greeted() const { return greeted_; }
  // Whether there will be nothing more to send.
  bool ended() const;

 private:
  struct Callbacks;

  struct Stream {
    const Route* route = nullptr;
    GrpcCall::Terms terms;
    bool is_post = false;
    bool is_grpc = false;
    std::shared_ptr<GrpcCall> call;  // From the end of its headers.
    Responder responder;
    bool started = false;
    bool responding = false;
    std::optional<Clock::time_point> stalled_since;
  };

  Stream* Find(int32_t id);
  void OnHeader(Stream& stream, std::string_view name, std::string_view value);
  void Open(int32_t id, Stream& stream);
  void OnInput(int32_t id, Stream& stream, bool ended);
  void StartCalls();
  void Advance(int32_t id, Stream& stream);
  void SendOutcome(int32_t id, const absl::Status& status, bool alone);
  void RefuseFurtherCalls();

  Front& front_;
  const Waker waker_;
  nghttp2_session* http2_ = nullptr;
  absl::node_hash_map<int32_t, Stream> streams_;
  std::vector<int32_t> startable_;      // Calls for the Api.
  absl::flat_hash_set<int32_t> moved_;  // Streams for Advance.
  Clock::duration call_time_{};  // What a call lately took of this thread.
  std::optional<Clock::time_point> last_call_by_;
  size_t header_bytes_ = 0;  // Of the block that is arriving.
  bool greeted_ = false;
  bool refusing_ = false;
  bool broken_ = false;
};

}  // namespace nearbound
