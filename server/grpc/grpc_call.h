#pragma once

#include <grpcpp/alarm.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/async_stream.h>

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "server/api.h"
#include "server/call_limits.h"
#include "server/grpc/pollers.h"
#include "server/grpc/raw_service.h"
#include "server/grpc/read_queue.h"

namespace nearbound {

class GrpcCall;

// How the calls of one method are served. Neither function may block.
struct GrpcRoute {
  RawService& service;
  const google::protobuf::MethodDescriptor& method;
  // Decides from the headers whether the request is wanted.
  std::function<absl::Status(GrpcCall&)> admit;
  // Takes the call as Api::Dispatch does.
  std::function<void(GrpcCall&)> serve;
  // Whether its requests are often large. gRPC tells a request's size only once
  // it has buffered all of it, so these are read a few at a time.
  bool uploads = false;
};

// The calls on one completion queue. Thread-safe.
class GrpcCalls {
 public:
  GrpcCalls(grpc::ServerCompletionQueue& queue, CallLimits& limits);

  // Serves the calls of `route` until the server shuts down. Each further use
  // lets one more thread take a call of it at the same moment.
  void Accept(const GrpcRoute& route);

  // Ends the calls whose clients have stalled. Call it several times a second.
  void Tick();

  // Whether every call has ended, and none is awaited any more.
  bool empty() const;

 private:
  friend class GrpcCall;

  grpc::ServerCompletionQueue& queue_;
  CallLimits& limits_;
  ReadQueue uploads_;
  ReadQueue discards_;   // For the input of calls that have failed.
  mutable Mutex mutex_;  // Taken before a call's.
  absl::flat_hash_set<GrpcCall*> calls_ ABSL_GUARDED_BY(mutex_);
};

// Waits for one call, moves its messages, and deletes itself after the last of
// its events. It joins the polling threads, which never block, to the Api's.
class GrpcCall final : public Call, private ReadQueue::Reader {
 public:
  std::string_view authorization() const override;
  std::string peer() const override { return context_.peer(); }
  size_t request_bytes() const override { return request_bytes_; }
  absl::Status Check() const override;
  absl::StatusOr<bool> Read(Message& request) override;
  absl::Status Write(const Message& reply) override;
  absl::Status ReserveReply(const Message& reply) override;
  void Finish(const absl::Status& status, const Message* reply) override;

  // Whether Write would return at once.
  bool writable() const;

 private:
  friend class GrpcCalls;

  // Runs a member function when an operation completes.
  template <void (GrpcCall::*handler)(bool ok)>
  struct Event final : QueueEvent {
    explicit Event(GrpcCall* call) : call(call) {}
    void Happen(bool ok) override { (call->*handler)(ok); }
    QueueEvent* tag() { return this; }

    GrpcCall* const call;
  };

  GrpcCall(GrpcCalls& calls, const GrpcRoute& route);
  ~GrpcCall() override;

  void OnArrived(bool ok);
  void OnWoken(bool ok);
  void OnRead(bool ok);
  void OnWritten(bool ok);
  void OnClosed(bool ok);

  // `unreserved_bytes` is what gRPC's buffers may hold beyond what the calls
  // before this one have reserved for them.
  void Tick(Clock::Time now, size_t& unreserved_bytes);

  void Wake() override;

  absl::Status CheckHeaders() const;
  absl::Status ClaimInput();
  // Reads the next message, after waiting for a turn if it needs one.
  void StartRead() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ReadNow() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void LeaveReadQueue() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void NoteWrite(size_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Takes the next step towards sending the outcome, if there is one.
  void Advance() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool Ended() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  GrpcCalls& calls_;
  CallLimits& limits_;
  const GrpcRoute& route_;
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{
      &context_};
  Event<&GrpcCall::OnArrived> arrived_{this};
  Event<&GrpcCall::OnWoken> woken_{this};
  Event<&GrpcCall::OnRead> read_{this};
  Event<&GrpcCall::OnWritten> written_{this};
  Event<&GrpcCall::OnClosed> closed_{this};
  std::optional<grpc::Alarm> alarm_;  // Posts `woken_`.

  // Constant once the call is served.
  std::chrono::system_clock::time_point deadline_;
  size_t request_bytes_ = 0;
  absl::Status refusal_;

  // These belong to gRPC while it reads, and otherwise to the call's user.
  grpc::ByteBuffer input_;
  MemoryShare::Claim input_claim_{limits_.requests};
  // These belong to the call's user until Finish.
  grpc::ByteBuffer reply_;
  MemoryShare::Claim output_claim_{limits_.replies};

  // Written under the mutex, and read without it by Check.
  std::atomic<bool> is_closed_ = false;
  std::atomic<bool> stalled_ = false;

  mutable Mutex mutex_;
  CondVar changed_;
  bool reading_ ABSL_GUARDED_BY(mutex_) = false;
  // While `reading_`: whether it still waits for a turn, and in which queue.
  bool waiting_ ABSL_GUARDED_BY(mutex_) = false;
  ReadQueue* read_queue_ ABSL_GUARDED_BY(mutex_) = nullptr;
  bool input_ended_ ABSL_GUARDED_BY(mutex_) = false;
  Clock::Time read_started_ ABSL_GUARDED_BY(mutex_);
  // For a request that is slow to arrive, whose size gRPC does not tell.
  MemoryBudget::Reservation arriving_ ABSL_GUARDED_BY(mutex_);
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  Clock::Time write_deadline_ ABSL_GUARDED_BY(mutex_);
  std::optional<grpc::Status> outcome_ ABSL_GUARDED_BY(mutex_);
  Clock::Time linger_deadline_ ABSL_GUARDED_BY(mutex_) = Clock::Time::max();
  bool outcome_sent_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace nearbound
