#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/api.h"
#include "server/grpc/wire.h"
#include "server/traffic.h"

namespace nearbound {

// One call over gRPC: the messages that wait between its connection's thread,
// which never blocks, and the threads of the Api.
class GrpcCall final : public Call,
                       public std::enable_shared_from_this<GrpcCall> {
 public:
  using Clock = std::chrono::steady_clock;

  struct Terms {
    std::string authorization;
    Clock::time_point deadline = Clock::time_point::max();
    size_t max_message_bytes = kMaxRequestBytes;
    size_t max_unread_messages = 1;
  };

  // What the connection should do next.
  struct Progress {
    size_t credit = 0;  // Bytes that the client may send anew.
    bool has_output = false;
    std::optional<absl::Status> outcome;  // Follows the output.
  };

  // `wake` is called, on any thread, when there is new Progress.
  GrpcCall(Traffic& traffic, Terms terms, std::function<void()> wake)
      : traffic_(traffic), terms_(std::move(terms)), wake_(std::move(wake)) {}
  ~GrpcCall() override { traffic_.Release(claimed_bytes_); }

  // The connection's side. Input that is refused fails Check and Read.
  void Receive(std::string_view data);
  void EndInput();
  void Cancel() { Fail(absl::CancelledError("the call was cancelled")); }
  void Dispatch(Api& api, const google::protobuf::MethodDescriptor& method,
                bool others_wait);
  Progress Poll();
  // Moves output to `buffer`, and gives the outcome after the last of it.
  size_t Drain(std::span<char> buffer, std::optional<absl::Status>& outcome);

  bool failed() const { return failed_; }
  Clock::time_point deadline() const { return terms_.deadline; }
  // Whether Read and Write would return at once.
  bool readable() const;
  bool writable() const;

  // The Api's side.
  std::string_view authorization() const override {
    return terms_.authorization;
  }
  size_t request_bytes() const override { return request_bytes_; }
  bool others_wait() const override { return others_wait_; }
  absl::Status Check() const override;
  absl::StatusOr<bool> Read(Message& request) override;
  absl::Status Write(const Message& reply) override;
  void Finish(const absl::Status& status, const Message* reply) override;

 private:
  using Lock = std::unique_lock<std::mutex>;

  void Fail(absl::Status failure);

  // These need the mutex.
  absl::Status Admit(size_t message_bytes);
  bool CanRead() const { return !input_.frames().empty() || input_ended_; }
  bool CanWrite() const { return sent_ == output_.size(); }

  Traffic& traffic_;
  const Terms terms_;
  const std::function<void()> wake_;
  size_t request_bytes_ = 0;
  bool others_wait_ = false;
  std::shared_ptr<GrpcCall> running_;  // Itself, from Dispatch to Finish.
  std::atomic<bool> failed_ = false;
  absl::Status failure_;  // Constant once `failed_`.

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  wire::Deframer input_;
  bool input_ended_ = false;
  size_t claimed_bytes_ = 0;
  size_t uncredited_bytes_ = 0;
  std::string output_;
  size_t sent_ = 0;
  std::optional<absl::Status> outcome_;
};

}  // namespace nearbound
