#pragma once

#include <microhttpd.h>

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "server/api.h"
#include "server/http/reply.h"
#include "server/traffic.h"

namespace nearbound {

// One call over HTTP. It joins the connection's thread, which never blocks, to
// the threads of the Api: whenever the connection has to wait for them it is
// suspended, and they resume it. A stream is JSON Lines in either direction.
class HttpCall final : public Call,
                       public std::enable_shared_from_this<HttpCall> {
 public:
  HttpCall(Api& api, Traffic& traffic, MHD_Connection* connection,
           const google::protobuf::MethodDescriptor& method);
  ~HttpCall() override;

  // The connection's side, in this order. Begin returns false if the call is
  // refused already; Respond may then follow without the body. Respond is
  // repeated each time the connection resumes, until it has queued a response.
  bool Begin(size_t declared_bytes);
  void Receive(std::string_view data);
  MHD_Result Respond();
  void Detach();

  // The Api's side.
  std::string_view authorization() const override { return authorization_; }
  size_t request_bytes() const override { return request_bytes_; }
  absl::Status Check() const override;
  absl::StatusOr<bool> Read(Message& request) override;
  absl::Status Write(const Message& reply) override;
  void Finish(const absl::Status& status, const Message* reply) override;

 private:
  using Lock = std::unique_lock<std::mutex>;

  // These need the mutex.
  bool MakeRoom(size_t bytes);
  void Suspend();
  void Resume();
  absl::Status CheckLocked() const;
  template <typename Condition>
  absl::Status Await(Lock& lock, Condition condition);

  // These take it.
  void Dispatch();
  absl::StatusOr<std::optional<std::string>> NextLine();
  ssize_t Drain(char* buffer, size_t capacity);

  Api& api_;
  Traffic& traffic_;
  MHD_Connection* const connection_;
  const google::protobuf::MethodDescriptor& method_;
  const int socket_;
  const std::string authorization_;
  size_t request_bytes_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<HttpCall> running_;  // Itself, from Dispatch to Finish.
  bool suspended_ = false;
  mutable bool client_gone_ = false;
  mutable std::chrono::steady_clock::time_point next_probe_;

  std::string input_;
  size_t claimed_bytes_ = 0;
  bool input_has_line_ = false;
  bool input_ended_ = false;

  std::optional<Reply> reply_;  // The first one set stands.
  std::string output_;          // A server stream's lines, sent up to `sent_`.
  size_t sent_ = 0;
  bool streaming_ = false;
};

}  // namespace nearbound
