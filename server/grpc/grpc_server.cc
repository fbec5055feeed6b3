// Each thread has an event loop and a share of the connections, so a quick
// search is read, run and answered on one thread, in a few system calls.
#include "server/grpc/grpc_server.h"

#include <netinet/tcp.h>

#include <algorithm>
#include <asio/ip/v6_only.hpp>
#include <asio/ssl/context.hpp>
#include <asio/steady_timer.hpp>
#include <atomic>
#include <deque>
#include <future>
#include <random>
#include <thread>

#include "base/status.h"
#include "server/grpc/socket_connection.h"
#include "server/runtime/machine.h"

namespace nearbound {
namespace {

using Clock = SocketConnection::Clock;

constexpr std::chrono::milliseconds kTickPeriod{100};
constexpr std::chrono::seconds kShutdownGrace{10};
// An idle client may not read its socket for seconds, so it is not waited for.
constexpr std::chrono::milliseconds kShutdownPatience{50};
constexpr int kConnectionAgeSeconds = 300;
// A client that has vanished, or reads nothing, is dropped after this long.
constexpr int kUnresponsiveSeconds = 90;
constexpr int kProbeSeconds = 30;

// A thread and its connections.
class Loop {
 public:
  Loop() : thread_([this] { context_.run(); }) {}

  // Must come before the destruction of anything that the loop uses.
  void Stop() {
    context_.stop();
    thread_.join();
  }

  Executor executor() { return context_.get_executor(); }
  int connections() const { return count_; }

  // Runs `work` on the loop's thread, and waits for it.
  void Run(std::function<void()> work) {
    const auto task =
        std::make_shared<std::packaged_task<void()>>(std::move(work));
    std::future<void> done = task->get_future();
    asio::post(context_, [task] { (*task)(); });
    done.get();
  }

  // `connection` must be on this loop's executor.
  void Adopt(std::shared_ptr<SocketConnection> connection) {
    ++count_;
    asio::post(context_, [this, connection = std::move(connection)] {
      if (connections_.empty()) Tick();
      connections_.push_back(connection);
      connection->Start();
    });
  }

  void ForEach(const std::function<void(SocketConnection&)>& visit) {
    Run([&] {
      for (const auto& connection : connections_) visit(*connection);
    });
  }

 private:
  // One timer serves all connections, as setting one takes a system call.
  void Tick() {
    timer_.expires_after(kTickPeriod);
    timer_.async_wait([this](asio::error_code) {
      const Clock::time_point now = Clock::now();
      count_ -= std::erase_if(connections_, [&](const auto& connection) {
        return !connection->Tick(now);
      });
      if (!connections_.empty()) Tick();
    });
  }

  asio::io_context context_{1};
  asio::executor_work_guard<Executor> work_{context_.get_executor()};
  asio::steady_timer timer_{context_};
  std::vector<std::shared_ptr<SocketConnection>> connections_;
  std::atomic<int> count_ = 0;
  std::thread thread_;
};

int ChooseHttp2(SSL*, const unsigned char** chosen, unsigned char* chosen_size,
                const unsigned char* offered, unsigned int offered_size,
                void*) {
  static constexpr unsigned char kOurs[] = {2, 'h', '2'};
  return SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size,
                               kOurs, sizeof(kOurs), offered,
                               offered_size) == OPENSSL_NPN_NEGOTIATED
             ? SSL_TLSEXT_ERR_OK
             : SSL_TLSEXT_ERR_ALERT_FATAL;
}

absl::StatusOr<asio::ssl::context> TlsContext(const TlsFiles& files) try {
  asio::ssl::context tls(asio::ssl::context::tls_server);
  SSL_CTX* const native = tls.native_handle();
  // What HTTP/2 demands of TLS. Connections are long, so none is resumed.
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(native, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_options(native, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(native, 0);
  SSL_CTX_set_alpn_select_cb(native, ChooseHttp2, nullptr);
  // Without this, an encrypted key makes OpenSSL ask at the terminal.
  tls.set_password_callback([](size_t, auto) { return std::string(); });
  tls.use_certificate_chain(asio::buffer(files.certificate));
  tls.use_private_key(asio::buffer(files.key), asio::ssl::context::pem);
  if (SSL_CTX_check_private_key(native) != 1) {
    return InvalidArgument("the TLS key does not match its certificate");
  }
  if (!files.client_ca.empty()) {
    tls.add_certificate_authority(asio::buffer(files.client_ca));
    tls.set_verify_mode(asio::ssl::verify_peer |
                        asio::ssl::verify_fail_if_no_peer_cert);
  }
  return tls;
} catch (const asio::system_error& error) {
  return InvalidArgument(
      "cannot use the TLS files (%s). They must be PEM, and the key must be "
      "unencrypted and match its certificate.",
      error.what());
}

void Tune(Socket& socket) {
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket.native_handle(), level, option, &value, sizeof(value));
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, kProbeSeconds);
  set(IPPROTO_TCP, TCP_KEEPINTVL, kProbeSeconds);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, kUnresponsiveSeconds * 1000);
}

class LoopServer final : public GrpcServer {
 public:
  LoopServer(const GrpcOptions& options, Api& api)
      : front_{api, Traffic(options.buffer_bytes), options.threads > 1},
        recycle_connections_(options.recycle_connections),
        loops_(options.threads) {}

  ~LoopServer() override {
    loops_.front().Run([this] {
      asio::error_code ignored;
      acceptor_.close(ignored);
      accept_pause_.cancel();
    });
    for (Loop& loop : loops_) {
      loop.ForEach([](SocketConnection& it) { it.Retire(kShutdownPatience); });
    }
    const Clock::time_point give_up = Clock::now() + kShutdownGrace;
    while (Connections() > 0 && Clock::now() < give_up) {
      std::this_thread::sleep_for(kShutdownPatience / 10);
    }
    for (Loop& loop : loops_) loop.ForEach(&SocketConnection::Close);
    front_.traffic.Stop();
    // One more turn ends the operations that closing aborted.
    for (Loop& loop : loops_) loop.Run([] {});
    for (Loop& loop : loops_) loop.Stop();
  }

  absl::Status Listen(const GrpcOptions& options) try {
    if (!options.tls.certificate.empty()) {
      ASSIGN_OR_RETURN(tls_, TlsContext(options.tls));
    }
    asio::ip::tcp::endpoint endpoint;
    std::memcpy(endpoint.data(), &options.endpoint.address,
                endpoint.capacity());
    acceptor_.open(endpoint.protocol());
    acceptor_.set_option(Socket::reuse_address(true));
    if (endpoint.address().is_v6()) {
      acceptor_.set_option(asio::ip::v6_only(false));
    }
    acceptor_.bind(endpoint);
    acceptor_.listen();
    port_ = acceptor_.local_endpoint().port();
    loops_.front().Run([this] { Accept(); });
    return absl::OkStatus();
  } catch (const asio::system_error& error) {
    return FailedPrecondition(
        "cannot listen on %s: %s. If the address is in use, stop the other "
        "server, or choose another --listen.",
        options.endpoint.ToString(), error.code().message());
  }

  int port() const override { return port_; }

 private:
  int Connections() const {
    int count = 0;
    for (const Loop& loop : loops_) count += loop.connections();
    return count;
  }

  void Accept() {
    if (!acceptor_.is_open()) return;
    Loop& loop = *std::ranges::min_element(loops_, {}, &Loop::connections);
    acceptor_.async_accept(
        loop.executor(), [this, &loop](asio::error_code error, Socket socket) {
          if (!error && Adopt(loop, std::move(socket))) return Accept();
          accept_pause_.expires_after(kTickPeriod);
          accept_pause_.async_wait([this](asio::error_code) { Accept(); });
        });
  }

  // False if there is no room for another connection.
  bool Adopt(Loop& loop, Socket socket) try {
    if (!acceptor_.is_open() || Connections() >= max_connections_) return false;
    Tune(socket);
    // With jitter, so that clients which came together do not leave together.
    const Clock::time_point retire_at =
        recycle_connections_
            ? Clock::now() + std::chrono::seconds(std::uniform_int_distribution(
                                 kConnectionAgeSeconds * 9 / 10,
                                 kConnectionAgeSeconds * 11 / 10)(random_))
            : Clock::time_point::max();
    if (tls_) {
      loop.Adopt(std::make_shared<StreamConnection<TlsSocket>>(
          front_, TlsSocket(std::move(socket), *tls_), retire_at));
    } else {
      loop.Adopt(std::make_shared<StreamConnection<Socket>>(
          front_, std::move(socket), retire_at));
    }
    return true;
  } catch (const std::exception&) {
    return false;
  }

  Front front_;
  const bool recycle_connections_;
  const int max_connections_ = ConnectionLimit();
  std::optional<asio::ssl::context> tls_;
  std::minstd_rand random_{std::random_device()()};
  int port_ = 0;
  std::deque<Loop> loops_;
  asio::ip::tcp::acceptor acceptor_{loops_.front().executor()};
  asio::steady_timer accept_pause_{loops_.front().executor()};
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(
    const GrpcOptions& options, Api& api) {
  auto server = std::make_unique<LoopServer>(options, api);
  RETURN_IF_ERROR(server->Listen(options));
  return server;
}

}  // namespace nearbound
