#include "server/grpc/http2_session.h"

#include <google/protobuf/descriptor.h>
#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <limits>
#include <new>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace nearbound {
namespace {

// With the lanes' queues, this bounds what an overloaded server holds: further
// calls wait in their clients.
constexpr uint32_t kMaxCalls = 128;
constexpr uint32_t kStreamWindowBytes = 4 << 20;
constexpr uint32_t kMaxFrameBytes = 1 << 20;
constexpr uint32_t kMaxHeaderBytes = 16 << 10;
// Only a client that goes on asking while it reads nothing gets this many.
constexpr size_t kMaxUnsentFrames = 4096;
constexpr size_t kWriteBytes = 256 << 10;

// A balancer's connection carries the cancellations of all its clients, and a
// cancelled call costs no more than its place in a bounded queue.
constexpr uint64_t kResetsPerSecond = 100'000;

// Health and reflection need no key, so they can hold little.
constexpr size_t kMaxOpenMessageBytes = 1 << 10;
constexpr size_t kMaxOpenMessages = 64;

// Of calls that arrive together, this much is run here and the rest elsewhere.
constexpr std::chrono::microseconds kTurn{200};
// How long past its deadline a call has, to report that itself.
constexpr std::chrono::seconds kDeadlineGrace{1};

// How long an upload may stall, holding its share of the memory for requests.
constexpr std::chrono::seconds kLongestStall{60};

constexpr std::string_view kContentType = "application/grpc";

nghttp2_nv Field(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(),
          NGHTTP2_NV_FLAG_NONE};
}

std::string_view Text(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

bool Ends(const nghttp2_frame& frame) {
  return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

// Makes `function` a callback of nghttp2, through which nothing may be thrown.
template <auto function, typename... Arguments>
int Callback(nghttp2_session*, Arguments... arguments, void* session) try {
  function(*static_cast<Http2Session*>(session), arguments...);
  return 0;
} catch (const std::bad_alloc&) {
  return NGHTTP2_ERR_CALLBACK_FAILURE;
}

}  // namespace

struct Http2Session::Callbacks {
  using Frame = const nghttp2_frame*;
  using Bytes = const uint8_t*;

  static void BeginHeaders(Http2Session& self, Frame frame) {
    self.header_bytes_ = 0;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return;
    self.streams_.try_emplace(frame->hd.stream_id);
  }

  static int Header(nghttp2_session* http2, Frame frame, Bytes name,
                    size_t name_size, Bytes value, size_t value_size, uint8_t,
                    void* session) {
    // Counted as HTTP/2 does. One byte can stand for a field of thousands.
    size_t& total = static_cast<Http2Session*>(session)->header_bytes_;
    total += name_size + value_size + 32;
    if (total > kMaxHeaderBytes) {
      nghttp2_submit_rst_stream(http2, 0, frame->hd.stream_id,
                                NGHTTP2_ENHANCE_YOUR_CALM);
      return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    return Callback<RequestHeader, Frame, std::string_view, std::string_view>(
        http2, frame, Text(name, name_size), Text(value, value_size), session);
  }

  static void RequestHeader(Http2Session& self, Frame frame,
                            std::string_view name, std::string_view value) {
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return;
    if (Stream* stream = self.Find(frame->hd.stream_id))
      self.OnHeader(*stream, name, value);
  }

  static void Data(Http2Session& self, uint8_t, int32_t id, Bytes data,
                   size_t size) {
    // Streams are held back one by one, and the connection never.
    nghttp2_session_consume_connection(self.http2_, size);
    Stream* stream = self.Find(id);
    if (stream == nullptr || stream->call == nullptr) return;
    stream->call->Receive(Text(data, size));
    self.OnInput(id, *stream, false);
  }

  static void Received(Http2Session& self, Frame frame) {
    self.greeted_ = true;
    if (frame->hd.type == NGHTTP2_PING && self.last_call_by_ &&
        (frame->hd.flags & NGHTTP2_FLAG_ACK) != 0) {
      self.RefuseFurtherCalls();
    }
    const int32_t id = frame->hd.stream_id;
    Stream* stream = self.Find(id);
    if (stream == nullptr) return;
    if (frame->hd.type == NGHTTP2_HEADERS &&
        frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
      self.Open(id, *stream);
    }
    if (stream->call != nullptr) self.OnInput(id, *stream, Ends(*frame));
  }

  static void Sent(Http2Session& self, Frame frame) {
    // The answer to this ping follows every call made before the notice
    // arrived. Submitted earlier, it would overtake the notice.
    if (frame->hd.type == NGHTTP2_GOAWAY && !self.refusing_) {
      nghttp2_submit_ping(self.http2_, 0, nullptr);
    }
    // An answer that comes before the end of the request stops the upload.
    const int32_t id = frame->hd.stream_id;
    if (Ends(*frame) &&
        nghttp2_session_get_stream_remote_close(self.http2_, id) == 0) {
      nghttp2_submit_rst_stream(self.http2_, 0, id, NGHTTP2_NO_ERROR);
    }
  }

  static void Closed(Http2Session& self, int32_t id, uint32_t) {
    self.moved_.erase(id);
    const auto closed = self.streams_.extract(id);
    if (closed && closed.mapped().call) closed.mapped().call->Cancel();
  }

  static ssize_t Fill(nghttp2_session*, int32_t id, uint8_t* buffer,
                      size_t capacity, uint32_t* flags, nghttp2_data_source*,
                      void* session) try {
    auto& self = *static_cast<Http2Session*>(session);
    Stream& stream = self.streams_.at(id);
    std::optional<absl::Status> outcome;
    const size_t size = stream.call->Drain(
        {reinterpret_cast<char*>(buffer), capacity}, outcome);
    if (outcome) {
      *flags = NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
      self.SendOutcome(id, *outcome, false);
    } else if (size == 0) {
      return NGHTTP2_ERR_DEFERRED;
    } else if (stream.responder) {
      self.moved_.insert(id);
    }
    return size;
  } catch (const std::exception&) {
    return NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  static void Install(nghttp2_session_callbacks* to) {
    nghttp2_session_callbacks_set_on_begin_headers_callback(
        to, Callback<BeginHeaders, Frame>);
    nghttp2_session_callbacks_set_on_header_callback(to, Header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
        to, Callback<Data, uint8_t, int32_t, Bytes, size_t>);
    nghttp2_session_callbacks_set_on_frame_recv_callback(
        to, Callback<Received, Frame>);
    nghttp2_session_callbacks_set_on_frame_send_callback(to,
                                                         Callback<Sent, Frame>);
    nghttp2_session_callbacks_set_on_stream_close_callback(
        to, Callback<Closed, int32_t, uint32_t>);
  }
};

Http2Session::Http2Session(Front& front, Waker waker)
    : front_(front), waker_(std::move(waker)) {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_option* options = nullptr;
  const absl::Cleanup release = [&] {
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);
  };
  if (nghttp2_session_callbacks_new(&callbacks) != 0 ||
      nghttp2_option_new(&options) != 0) {
    throw std::bad_alloc();
  }
  Callbacks::Install(callbacks);
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  nghttp2_option_set_stream_reset_rate_limit(options, kResetsPerSecond,
                                             kResetsPerSecond);
  if (nghttp2_session_server_new2(&http2_, callbacks, this, options) != 0) {
    throw std::bad_alloc();
  }
  const nghttp2_settings_entry settings[] = {
      {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMaxCalls},
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kStreamWindowBytes},
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, kMaxHeaderBytes},
      {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, kMaxFrameBytes}};
  nghttp2_submit_settings(http2_, 0, settings, std::size(settings));
  nghttp2_session_set_local_window_size(http2_, 0, 0,
                                        kMaxCalls * kStreamWindowBytes);
}

Http2Session::~Http2Session() {
  nghttp2_session_del(http2_);
  for (auto& [id, stream] : streams_) {
    if (stream.call != nullptr) stream.call->Cancel();
  }
}

bool Http2Session::Receive(std::string_view bytes) {
  if (broken_ ||
      nghttp2_session_mem_recv(http2_,
                               reinterpret_cast<const uint8_t*>(bytes.data()),
                               bytes.size()) < 0 ||
      nghttp2_session_get_outbound_queue_size(http2_) > kMaxUnsentFrames) {
    return false;
  }
  StartCalls();
  return true;
}

void Http2Session::Resume(int32_t stream) {
  if (Find(stream) != nullptr) moved_.insert(stream);
}

void Http2Session::Tick(Clock::time_point now) {
  if (last_call_by_ && now >= *last_call_by_) RefuseFurtherCalls();
  for (auto& [id, stream] : streams_) {
    if (stream.call == nullptr) continue;
    const bool awaits_client =
        !stream.started || (!stream.responder && !stream.call->readable());
    if (!awaits_client || !stream.stalled_since) stream.stalled_since = now;
    if (now - kDeadlineGrace > stream.call->deadline() ||
        now - *stream.stalled_since > kLongestStall) {
      nghttp2_submit_rst_stream(http2_, 0, id, NGHTTP2_CANCEL);
      stream.call->Cancel();
    } else if (stream.responder) {
      // A watch would keep its connection for ever.
      if (refusing_) {
        stream.responder = nullptr;
        stream.call->Finish(ServerStopping(), nullptr);
      }
      moved_.insert(id);
    }
  }
}

void Http2Session::Retire(Clock::duration patience) {
  if (!last_call_by_) nghttp2_submit_shutdown_notice(http2_);
  last_call_by_ = std::min(last_call_by_.value_or(Clock::time_point::max()),
                           Clock::now() + patience);
}

void Http2Session::Produce(std::string& bytes) {
  bytes.clear();
  while (!broken_ && bytes.size() < kWriteBytes) {
    for (const int32_t id : moved_) {
      if (Stream* stream = Find(id)) Advance(id, *stream);
    }
    moved_.clear();
    const uint8_t* next = nullptr;
    const ssize_t size = nghttp2_session_mem_send(http2_, &next);
    broken_ = size < 0;
    if (size <= 0) break;
    bytes += Text(next, size);
  }
}

bool Http2Session::ended() const {
  return broken_ || (nghttp2_session_want_read(http2_) == 0 &&
                     nghttp2_session_want_write(http2_) == 0);
}

Http2Session::Stream* Http2Session::Find(int32_t id) {
  const auto found = streams_.find(id);
  return found == streams_.end() ? nullptr : &found->second;
}

void Http2Session::OnHeader(Stream& stream, std::string_view name,
                            std::string_view value) {
  if (name == ":path") {
    stream.route = front_.routes.Find(value);
  } else if (name == ":method") {
    stream.is_post = value == "POST";
  } else if (name == "content-type") {
    stream.is_grpc = value.starts_with(kContentType) &&
                     !value.starts_with("application/grpc-web");
  } else if (name == "authorization") {
    stream.terms.authorization = value;
  } else if (name == "grpc-timeout") {
    if (const auto timeout = wire::ParseTimeout(value)) {
      stream.terms.deadline = Clock::now() + *timeout;
    }
  }
}

void Http2Session::Open(int32_t id, Stream& stream) {
  // The client is told that this call did not run, and nghttp2 lets it through
  // until that has been sent.
  if (refusing_) {
    nghttp2_submit_rst_stream(http2_, 0, id, NGHTTP2_REFUSED_STREAM);
    return;
  }
  if (!stream.is_post || !stream.is_grpc) {
    const nghttp2_nv refusal = Field(":status", stream.is_post ? "415" : "405");
    nghttp2_submit_response(http2_, id, &refusal, 1, nullptr);
    return;
  }
  if (stream.route == nullptr) {
    return SendOutcome(
        id, absl::UnimplementedError("this server has no such method"), true);
  }
  const Route& route = *stream.route;
  if (route.responder) stream.terms.max_message_bytes = kMaxOpenMessageBytes;
  if (route.method->client_streaming()) {
    stream.terms.max_unread_messages =
        route.responder ? kMaxOpenMessages : std::numeric_limits<size_t>::max();
  }
  // The Api refuses a stranger without the request, which is so never held.
  if (!route.responder &&
      !front_.api.Authenticate(stream.terms.authorization).ok()) {
    stream.terms.max_unread_messages = 0;
  }
  stream.call = std::make_shared<GrpcCall>(front_.traffic,
                                           std::move(stream.terms), waker_(id));
}

void Http2Session::OnInput(int32_t id, Stream& stream, bool ended) {
  stream.stalled_since.reset();
  if (ended) stream.call->EndInput();
  if (!stream.started && (ended || stream.call->failed() ||
                          stream.route->method->client_streaming())) {
    stream.started = true;
    stream.responder = stream.route->responder;
    if (!stream.responder) startable_.push_back(id);
  }
  moved_.insert(id);
}

// Handing a quick call to another thread costs about as much as running it. But
// one connection may carry all of a balancer's calls, which must reach every
// core. So those beyond a short turn are handed on, before the rest begin.
void Http2Session::StartCalls() {
  for (size_t left = startable_.size(); const int32_t id : startable_) {
    const bool others_wait =
        --left * call_time_ > kTurn && front_.has_spare_threads;
    const Stream* stream = Find(id);
    if (stream == nullptr) continue;
    const Clock::time_point start = Clock::now();
    stream->call->Dispatch(front_.api, *stream->route->method, others_wait);
    if (!others_wait) call_time_ += (Clock::now() - start - call_time_) / 8;
  }
  startable_.clear();
}

// Tells nghttp2 what the call has read and has to say.
void Http2Session::Advance(int32_t id, Stream& stream) {
  if (stream.responder) stream.responder(*stream.call);
  const GrpcCall::Progress progress = stream.call->Poll();
  if (progress.outcome) {
    stream.responder = nullptr;
  } else if (progress.credit > 0) {
    nghttp2_session_consume_stream(http2_, id, progress.credit);
  }
  if (!progress.has_output && !progress.outcome) return;
  if (std::exchange(stream.responding, true)) {
    nghttp2_session_resume_data(http2_, id);
  } else if (progress.has_output) {
    const nghttp2_nv headers[] = {Field(":status", "200"),
                                  Field("content-type", kContentType)};
    const nghttp2_data_provider body = {.read_callback = Callbacks::Fill};
    nghttp2_submit_response(http2_, id, headers, std::size(headers), &body);
  } else if (progress.outcome) {
    SendOutcome(id, *progress.outcome, true);
  }
}

// As trailers, or `alone` as the whole response.
void Http2Session::SendOutcome(int32_t id, const absl::Status& status,
                               bool alone) {
  const std::string code = std::to_string(status.raw_code());
  const std::string message =
      wire::PercentEncode({status.message().data(), status.message().size()});
  const nghttp2_nv fields[] = {
      Field(":status", "200"), Field("content-type", kContentType),
      Field("grpc-accept-encoding", "identity,deflate,gzip"),
      Field("grpc-status", code), Field("grpc-message", message)};
  const size_t count = std::size(fields) - (message.empty() ? 1 : 0);
  if (alone) {
    nghttp2_submit_response(http2_, id, fields, count, nullptr);
  } else {
    constexpr size_t kHeaders = 3;
    nghttp2_submit_trailer(http2_, id, fields + kHeaders, count - kHeaders);
  }
}

void Http2Session::RefuseFurtherCalls() {
  if (std::exchange(refusing_, true)) return;
  nghttp2_submit_goaway(http2_, 0,
                        nghttp2_session_get_last_proc_stream_id(http2_),
                        NGHTTP2_NO_ERROR, nullptr, 0);
}

}  // namespace nearbound
