#pragma once

#include <microhttpd.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/mutex.h"
#include "server/front_end.h"
#include "server/http/reply.h"
#include "server/http/traffic.h"

namespace nearbound {

// One call over HTTP. It joins the connection's thread, which never blocks, to
// the threads of the Api: whenever the connection has to wait for them it is
// suspended, and they resume it. A stream is JSON Lines in either direction.
class HttpCall final : public Call,
                       public std::enable_shared_from_this<HttpCall> {
 public:
  HttpCall(const FrontEndOptions& options, Traffic& traffic,
           MHD_Connection* connection,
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
  std::string peer() const override;
  size_t request_bytes() const override { return request_bytes_; }
  absl::Status Check() const override;
  absl::StatusOr<bool> Read(Message& request) override;
  absl::Status Write(const Message& reply) override;
  absl::Status ReserveReply(const Message& reply) override;
  void Finish(const absl::Status& status, const Message* reply) override;

 private:
  bool MakeRoom(size_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Suspend() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Resume() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status CheckLocked() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // One step of a wait for the client, which may last until `deadline`.
  absl::Status Wait(Clock::Time deadline) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Whether the request is whole and waits to be dispatched.
  bool EndInput();
  void Dispatch();
  absl::StatusOr<std::optional<std::string>> NextLine();
  ssize_t Drain(char* buffer, size_t capacity);

  Api& api_;
  CallLimits& limits_;
  Traffic& traffic_;
  MHD_Connection* const connection_;
  const google::protobuf::MethodDescriptor& method_;
  const int socket_;
  const std::string authorization_;
  size_t request_bytes_ = 0;

  // These belong to the Api's side.
  std::string body_;
  MemoryShare::Claim output_claim_{limits_.replies};

  mutable Mutex mutex_;
  CondVar changed_;
  // Itself, from Dispatch to Finish.
  std::shared_ptr<HttpCall> running_ ABSL_GUARDED_BY(mutex_);
  bool suspended_ ABSL_GUARDED_BY(mutex_) = false;
  mutable bool client_gone_ ABSL_GUARDED_BY(mutex_) = false;
  mutable Clock::Time next_probe_ ABSL_GUARDED_BY(mutex_);

  std::string input_ ABSL_GUARDED_BY(mutex_);
  MemoryShare::Claim input_claim_ ABSL_GUARDED_BY(mutex_){limits_.requests};
  bool input_has_line_ ABSL_GUARDED_BY(mutex_) = false;
  bool input_ended_ ABSL_GUARDED_BY(mutex_) = false;

  // The first one set stands.
  std::optional<Reply> reply_ ABSL_GUARDED_BY(mutex_);
  // A server stream's lines, sent up to `sent_`.
  std::string output_ ABSL_GUARDED_BY(mutex_);
  size_t sent_ ABSL_GUARDED_BY(mutex_) = 0;
  bool streaming_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace nearbound
