// The one path that every call takes. Internal to the library.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/options.h"
#include "client/tokens.h"

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace nearbound {

// Methods are given by their gRPC path. Thread-safe.
class Connection {
 public:
  using Message = google::protobuf::Message;

  // Does not wait for the server.
  static absl::StatusOr<std::shared_ptr<Connection>> Open(
      const ClientOptions& options);

  Connection(const ClientOptions& options,
             std::shared_ptr<grpc::Channel> channel);

  // Fills in the request's id and tokens, and retries UNAVAILABLE.
  absl::Status Call(const std::string& method, const Patience& patience,
                    Message& request, Message& reply);

  // Parses each message of a server stream into `reply` and calls `received`,
  // whose error cancels the stream. UNAVAILABLE is retried until the first
  // message, and after it too if the stream is `resumable`.
  absl::Status Download(const std::string& method, const Patience& patience,
                        const Message& request, bool resumable, Message& reply,
                        const std::function<absl::Status()>& received);

  // Sends what `next` puts in `request` until it returns false. Its error
  // cancels the stream. Never retried, as `next` cannot start again.
  absl::Status Upload(const std::string& method, const Patience& patience,
                      Message& request,
                      const std::function<absl::StatusOr<bool>()>& next,
                      Message& reply);

  Tokens& tokens() { return tokens_; }

 private:
  class Stream;

  void Prepare(grpc::ClientContext& context, absl::Time deadline) const;

  // Adds the server's address where that may be what is wrong.
  absl::Status Explain(const absl::Status& status) const;

  const std::string server_;
  const std::string authorization_;
  const std::shared_ptr<grpc::Channel> channel_;
  Tokens tokens_;
};

}  // namespace nearbound
