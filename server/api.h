// The seam between the front ends (gRPC, HTTP), which only move messages, and
// everything that a call means: keys, limits, queues, handlers and metrics.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/grants.h"

namespace google::protobuf {
class Message;
class MethodDescriptor;
}  // namespace google::protobuf

namespace nearbound {

using Message = google::protobuf::Message;

inline constexpr size_t kMaxRequestBytes = size_t{64} << 20;
// No larger request is run on a front end's thread. It holds one query of the
// greatest dimension, also as JSON.
inline constexpr size_t kQuickRequestBytes = 96 << 10;

// One call in progress, as a front end presents it. Check may be called from
// any thread; the rest by one thread at a time.
class Call {
 public:
  virtual ~Call() = default;

  // The value of the `authorization` header, or empty.
  virtual std::string_view authorization() const = 0;

  // The client's address, for the log.
  virtual std::string peer() const { return ""; }

  // The size of the request, if the method has no client stream.
  virtual size_t request_bytes() const = 0;

  // An error once nobody waits for the reply, or the front end has refused the
  // request. Cheap.
  virtual absl::Status Check() const = 0;

  // Parses the next request; false after the last. Called once, and must not
  // block, unless the method has a client stream.
  virtual absl::StatusOr<bool> Read(Message& request) = 0;

  // Sends one message of a server stream, blocking while the client is behind.
  // Like Read, it fails once the client has stalled.
  virtual absl::Status Write(const Message& reply) = 0;

  // Takes the memory for sending the reply that Finish will be given, or fails
  // with ResourceExhausted. Without this step, Finish takes it unasked.
  virtual absl::Status ReserveReply(const Message&) { return absl::OkStatus(); }

  // Ends the call without blocking; nothing touches it afterwards. `reply` is
  // null on error and for a server stream, and valid only until this returns.
  virtual void Finish(const absl::Status& status, const Message* reply) = 0;
};

// Thread-safe.
class Api {
 public:
  // Gives the client's address, if that is needed.
  using Peer = absl::FunctionRef<std::string()>;

  virtual ~Api() = default;

  // Every method of the service, in the order of its descriptor.
  virtual std::span<const google::protobuf::MethodDescriptor* const> methods()
      const = 0;

  // Checks what the headers of `call` settle, so that a front end need not keep
  // its request. After an error, the front end finishes the call with that.
  virtual absl::Status Admit(const google::protobuf::MethodDescriptor& method,
                             const Call& call) = 0;

  // Serves `call`, which must live until its Finish. That comes exactly once,
  // either before this returns (a refusal or a quick search) or from another
  // thread. Never waits for a queue or the store.
  virtual void Dispatch(const google::protobuf::MethodDescriptor& method,
                        Call& call) = 0;

  // What the key in an `authorization` header may do, or Unauthenticated.
  // Without configured keys, everyone is an admin. Admit and Dispatch check
  // this themselves.
  virtual absl::StatusOr<std::shared_ptr<const Grants>> Authenticate(
      std::string_view authorization, Peer peer) = 0;

  // Whether keys are configured.
  virtual bool requires_keys() const = 0;

  // Whether a balancer should send calls here.
  virtual bool ready() const = 0;

  // In Prometheus's text format. It names collections, so it needs a key
  // for all of them.
  virtual std::string RenderMetrics() const = 0;
};

}  // namespace nearbound
