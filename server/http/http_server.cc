#include "server/http/http_server.h"

#include <gnutls/gnutls.h>
#include <microhttpd.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "server/http/guards.h"
#include "server/http/http_call.h"
#include "server/http/reply.h"
#include "server/http/router.h"
#include "server/http/traffic.h"
#include "server/runtime/machine.h"

namespace nearbound {
namespace {

constexpr int kMaxConnections = 4096;
// Holds a request's headers, and the body as it passes through.
constexpr int kConnectionBufferBytes = 64 << 10;
// A refused body up to this size is read anyway. Many clients look for no
// answer until they have sent it all, and would see only a broken pipe.
constexpr size_t kDrainedBytes = 1 << 30;
constexpr char kTlsVersions[] = "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2";

// libmicrohttpd gives the reason for a failed start only to its logger. What it
// says later is about clients' faults, and not worth a log line.
thread_local char last_library_message[256];

void KeepLibraryMessage(void*, const char* format, va_list arguments) {
  std::vsnprintf(last_library_message, sizeof last_library_message, format,
                 arguments);
}

// One request and its response: a call, or else a reply.
struct Exchange {
  std::shared_ptr<HttpCall> call;
  Reply reply;

  MHD_Result Respond(MHD_Connection* connection) {
    return call ? call->Respond() : reply.Send(connection);
  }
};

class Daemon final : public HttpServer {
 public:
  Daemon(const Endpoint& endpoint, const FrontEndOptions& options)
      : endpoint_(endpoint),
        options_(options),
        first_tls_(options.tls != nullptr ? options.tls->Get()->files()
                                          : TlsFiles()),
        router_{.api = options.api,
                .loopback = endpoint.loopback(),
                .tls = options.tls != nullptr,
                .mutual_tls = !first_tls_.client_ca.empty()} {}

  ~Daemon() override {
    // Only a running call suspends its connection, and none may be suspended.
    traffic_.Stop();
    if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
  }

  absl::Status Listen() {
    unsigned int flags = MHD_USE_EPOLL_INTERNAL_THREAD |
                         MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG;
    if (endpoint_.address.ss_family == AF_INET6) flags |= MHD_USE_DUAL_STACK;
    if (router_.tls) flags |= MHD_USE_TLS;
    daemon_ = MHD_start_daemon(
        flags, endpoint_.port, nullptr, nullptr, &OnRequest, this,
        MHD_OPTION_EXTERNAL_LOGGER, &KeepLibraryMessage, nullptr,
        MHD_OPTION_NOTIFY_COMPLETED, &OnCompleted, nullptr,
        MHD_OPTION_NOTIFY_CONNECTION, &OnConnection, this, MHD_OPTION_ARRAY,
        Options().data(), MHD_OPTION_END);
    if (daemon_ != nullptr) return absl::OkStatus();
    return FailedPrecondition(
        "cannot serve HTTP on %s: %s. If the port is in use, choose another "
        "with --http%s.",
        endpoint_.ToString(), absl::StripAsciiWhitespace(last_library_message),
        router_.tls ? "; otherwise check the TLS files" : "");
  }

  int port() const override {
    return MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port;
  }

 private:
  std::vector<MHD_OptionItem> Options() {
    std::vector<MHD_OptionItem> options = {
        {MHD_OPTION_SOCK_ADDR, 0, &endpoint_.address},
        {MHD_OPTION_CONNECTION_LIMIT,
         std::min(kMaxConnections, ConnectionLimit())},
        {MHD_OPTION_CONNECTION_TIMEOUT,
         std::chrono::ceil<std::chrono::seconds>(options_.limits.stall_timeout)
             .count()},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, kConnectionBufferBytes}};
    if (options_.threads > 1) {
      options.push_back({MHD_OPTION_THREAD_POOL_SIZE, options_.threads});
    }
    if (router_.tls) {
      options.push_back(
          {MHD_OPTION_HTTPS_MEM_CERT, 0, first_tls_.certificate.data()});
      options.push_back({MHD_OPTION_HTTPS_MEM_KEY, 0, first_tls_.key.data()});
      options.push_back(
          {MHD_OPTION_HTTPS_PRIORITIES, 0, const_cast<char*>(kTlsVersions)});
    }
    if (router_.mutual_tls) {
      options.push_back(
          {MHD_OPTION_HTTPS_MEM_TRUST, 0, first_tls_.client_ca.data()});
    }
    options.push_back({MHD_OPTION_END});
    return options;
  }

  // libmicrohttpd cannot replace its TLS files, so each connection is handed
  // the current ones before its handshake, and holds them until it closes.
  static void OnConnection(void* daemon, MHD_Connection* connection,
                           void** state, MHD_ConnectionNotificationCode event) {
    using Held = std::shared_ptr<const Tls>;
    const Reloadable<Tls>* tls = static_cast<Daemon*>(daemon)->options_.tls;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
      delete static_cast<Held*>(*state);
    } else if (tls != nullptr) {
      auto* const held = new Held(tls->Get());
      *state = held;
      gnutls_credentials_set(TlsSessionOf(connection), GNUTLS_CRD_CERTIFICATE,
                             (*held)->gnutls());
    }
  }

  // Called with the headers, with each piece of the body, and then without
  // data until a response is queued.
  static MHD_Result OnRequest(void* daemon, MHD_Connection* connection,
                              const char* path, const char* verb, const char*,
                              const char* data, size_t* size, void** state) {
    try {
      auto* exchange = static_cast<Exchange*>(*state);
      if (exchange == nullptr) {
        *state = exchange = new Exchange;
        return static_cast<Daemon*>(daemon)->Begin(connection, verb, path,
                                                   *exchange);
      }
      if (*size == 0) return exchange->Respond(connection);
      if (exchange->call) exchange->call->Receive({data, *size});
      *size = 0;
      return MHD_YES;
    } catch (const std::exception&) {
      return MHD_NO;  // Out of memory: drop this connection alone.
    }
  }

  static void OnCompleted(void*, MHD_Connection*, void** state,
                          MHD_RequestTerminationCode) {
    const std::unique_ptr<Exchange> exchange(static_cast<Exchange*>(*state));
    *state = nullptr;
    if (exchange && exchange->call) exchange->call->Detach();
  }

  MHD_Result Begin(MHD_Connection* connection, const char* verb,
                   const char* path, Exchange& exchange) {
    const size_t declared_bytes = std::strtoull(
        Header(connection, "Content-Length").c_str(), nullptr, 10);
    Router::Route route = router_.Find(connection, verb, path);
    if (Reply* reply = std::get_if<Reply>(&route)) {
      exchange.reply = std::move(*reply);
    } else {
      exchange.call = std::make_shared<HttpCall>(options_, traffic_, connection,
                                                 *std::get<0>(route));
      if (exchange.call->Begin(declared_bytes)) return MHD_YES;
    }
    const bool drain =
        declared_bytes <= kDrainedBytes &&
        !absl::EqualsIgnoreCase(Header(connection, "Expect"), "100-continue");
    return drain ? MHD_YES : exchange.Respond(connection);
  }

  Endpoint endpoint_;
  const FrontEndOptions options_;
  TlsFiles first_tls_;
  const Router router_;
  Traffic traffic_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(
    const Endpoint& endpoint, const FrontEndOptions& options) {
  auto daemon = std::make_unique<Daemon>(endpoint, options);
  RETURN_IF_ERROR(daemon->Listen());
  return daemon;
}

}  // namespace nearbound
