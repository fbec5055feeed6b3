// Carries a Http2Session's bytes over a socket, with or without TLS.
#pragma once

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <asio/ssl/stream.hpp>
#include <asio/write.hpp>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include "server/grpc/http2_session.h"

namespace nearbound {

// Naming the executor spares each operation a type-erased one.
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;
using TlsSocket = asio::ssl::stream<Socket>;

// Belongs to the thread of its socket's executor.
class SocketConnection {
 public:
  using Clock = Http2Session::Clock;

  virtual ~SocketConnection() = default;

  virtual void Start() = 0;
  // To be called about ten times a second. False once it is closed.
  virtual bool Tick(Clock::time_point now) = 0;
  // Closes when its calls have ended. The client has `patience` for each step.
  virtual void Retire(Clock::duration patience) = 0;
  // Cancels its calls.
  virtual void Close() = 0;
};

template <typename Stream>
class StreamConnection final
    : public SocketConnection,
      public std::enable_shared_from_this<StreamConnection<Stream>> {
 public:
  // It retires itself at `retire_at`.
  StreamConnection(Front& front, Stream stream, Clock::time_point retire_at)
      : stream_(std::move(stream)), retire_at_(retire_at) {
    session_.emplace(front, [this](int32_t id) { return WakerFor(id); });
  }

  void Start() override {
    const auto begin = [this](size_t) {
      may_write_ = true;
      Read();
    };
    if constexpr (std::is_same_v<Stream, TlsSocket>) {
      stream_.async_handshake(Stream::server, Then(begin));
    } else {
      Then(begin)({});
    }
  }

  bool Tick(Clock::time_point now) override {
    if (session_ && !session_->greeted() && now > greet_by_) Close();
    if (session_ && close_at_ && now >= *close_at_ && Delivered()) Close();
    if (!session_) return false;
    Then([&](size_t) {
      if (now > retire_at_) session_->Retire(patience_);
      session_->Tick(now);
    })({});
    return true;
  }

  void Retire(Clock::duration patience) override {
    patience_ = patience;
    if (close_at_) close_at_ = Clock::now() + patience;
    Then([this](size_t) { session_->Retire(patience_); })({});
  }

  void Close() override {
    session_.reset();
    asio::error_code ignored;
    stream_.lowest_layer().close(ignored);
  }

 private:
  static constexpr size_t kReadBytes = 128 << 10;
  static constexpr std::chrono::seconds kPatience{20};

  // A handler that runs `step` unless the connection has closed or failed, and
  // then sends what there is to send.
  template <typename Step>
  auto Then(Step step) {
    return [self = this->shared_from_this(), step](asio::error_code error,
                                                   size_t bytes = 0) {
      if (error || !self->session_) return self->Close();
      try {
        step(bytes);
        self->Write();
      } catch (const std::bad_alloc&) {
        self->Close();
      }
    };
  }

  // On the connection's own thread, the session is about to look anyway.
  std::function<void()> WakerFor(int32_t id) {
    return
        [weak = this->weak_from_this(), executor = stream_.get_executor(), id] {
          if (executor.running_in_this_thread()) return;
          asio::post(executor, [weak, id] {
            if (const auto self = weak.lock()) {
              self->Then([&](size_t) { self->session_->Resume(id); })({});
            }
          });
        };
  }

  // Whether the client's machine has all that was written.
  bool Delivered() {
    int unacknowledged = 0;
    ioctl(stream_.lowest_layer().native_handle(), SIOCOUTQ, &unacknowledged);
    return unacknowledged == 0;
  }

  void Read() {
    stream_.async_read_some(asio::buffer(input_.get(), kReadBytes),
                            Then([this](size_t bytes) {
                              if (!session_->Receive({input_.get(), bytes}))
                                return Close();
                              Write();  // The reply need not wait for Read.
                              Read();
                            }));
  }

  void Write() {
    if (!session_ || !may_write_) return;
    session_->Produce(output_);
    if (!output_.empty()) {
      may_write_ = false;
      asio::async_write(stream_, asio::buffer(output_),
                        asio::transfer_at_least(output_.size()),
                        Then([this](size_t) { may_write_ = true; }));
    } else if (session_->ended()) {
      // Closing while the client still sends would discard what it has not
      // read.
      may_write_ = false;
      close_at_ = Clock::now() + patience_;
      asio::error_code ignored;
      stream_.lowest_layer().shutdown(Socket::shutdown_send, ignored);
    }
  }

  Stream stream_;
  std::optional<Http2Session> session_;  // Empty once closed.
  // Not zeroed, so an idle connection touches only its first page.
  const std::unique_ptr<char[]> input_ =
      std::make_unique_for_overwrite<char[]>(kReadBytes);
  std::string output_;
  bool may_write_ = false;
  Clock::duration patience_ = kPatience;
  const Clock::time_point greet_by_ = Clock::now() + kPatience;
  const Clock::time_point retire_at_;
  std::optional<Clock::time_point> close_at_;
};

}  // namespace nearbound
