#include "server/server.h"

#include <malloc.h>

#include <csignal>

#include "base/mutex.h"
#include "server/background.h"
#include "server/dispatcher.h"
#include "server/grpc/grpc_server.h"
#include "server/http/http_server.h"
#include "server/runtime/log.h"
#include "server/runtime/setting_file.h"
#include "server/store/schema.h"

namespace nearbound {
namespace {

constexpr int kMaxThreads = 1024;
constexpr double kMaxSeconds = 365 * 24 * 3600;

absl::Status CheckNumbers(const ServerOptions& options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    return InvalidArgument("--threads is %d, but must be from 0 to %d",
                           options.threads, kMaxThreads);
  }
  for (const auto& [flag, seconds, least] :
       {std::tuple("--retention", options.retention_seconds, 0.1),
        std::tuple("--lease", options.lease_seconds, 0.1),
        std::tuple("--stall-timeout", options.stall_seconds, 1.0),
        std::tuple("--embedder-timeout", options.embedders.timeout_seconds,
                   0.1),
        std::tuple("--drain", options.drain_seconds, 0.0)}) {
    if (!(seconds >= least && seconds <= kMaxSeconds)) {
      return InvalidArgument("%s is %g, but must be from %g seconds to a year",
                             flag, seconds, least);
    }
  }
  return absl::OkStatus();
}

// By default glibc learns to keep freed blocks of up to 32 MiB, in each of many
// arenas, and the memory budget cannot see those.
void LimitWhatTheAllocatorKeeps(const MachineLimits& limits) {
  const size_t limit = limits.memory_bytes;
  const int block = std::clamp<size_t>(limit >> 11, 128 << 10, 1 << 20);
  mallopt(M_MMAP_THRESHOLD, block);
  mallopt(M_TRIM_THRESHOLD, 2 * block);
  mallopt(M_ARENA_MAX, std::clamp<size_t>(limit >> 28, 1, 4 * limits.threads));
}

absl::StatusOr<Keys> ReadKeys(const ServerOptions& options) {
  Keys keys;
  if (!options.keys.empty()) {
    RETURN_IF_ERROR(keys.Add(options.keys, "NEARBOUND_KEYS"));
  }
  ASSIGN_OR_RETURN(const std::string text,
                   ReadSettingFile("--keys-file", options.keys_file));
  if (!text.empty()) RETURN_IF_ERROR(keys.Add(text, options.keys_file));
  return keys;
}

bool WantsTls(const ServerOptions& options) {
  return !options.tls_certificate.empty() || !options.tls_key.empty() ||
         !options.tls_client_ca.empty();
}

absl::StatusOr<Tls> ReadTls(const ServerOptions& options) {
  if (options.tls_certificate.empty() || options.tls_key.empty()) {
    return InvalidArgument("TLS needs both --tls-certificate and --tls-key");
  }
  TlsFiles tls;
  ASSIGN_OR_RETURN(tls.certificate, ReadSettingFile("--tls-certificate",
                                                    options.tls_certificate));
  ASSIGN_OR_RETURN(tls.key, ReadSettingFile("--tls-key", options.tls_key));
  ASSIGN_OR_RETURN(tls.client_ca,
                   ReadSettingFile("--tls-client-ca", options.tls_client_ca));
  return Tls::Parse(std::move(tls));
}

void LogReload(const char* what, const absl::Status& status) {
  if (status.ok()) return Log(Level::kInfo, "reloaded", {{"what", what}});
  Log(Level::kError, "not reloaded; the old files stay in force",
      {{"what", what}, {"error", status}});
}

absl::StatusOr<Endpoint> ResolveGuarded(const std::string& address,
                                        bool may_be_public) {
  ASSIGN_OR_RETURN(const Endpoint endpoint, Endpoint::Resolve(address));
  if (endpoint.loopback() || may_be_public) return endpoint;
  return FailedPrecondition(
      "%s can be reached from other machines, so it needs API keys. Set "
      "NEARBOUND_KEYS or --keys-file, or pass --allow-unauthenticated to let "
      "everyone in.",
      address);
}

absl::StatusOr<SegmentArea> OpenSegmentArea(const ServerOptions& options) {
  if (options.postgres.empty()) return SegmentArea::Lasting(options.data);
  if (!options.scratch.empty()) return SegmentArea::Lasting(options.scratch);
  // Not /tmp, which often lies in memory.
  const char* const folder = std::getenv("TMPDIR");
  return SegmentArea::Temporary(
      folder != nullptr && *folder != '\0' ? folder : "/var/tmp");
}

// Opens the store, but does not migrate it.
absl::StatusOr<std::unique_ptr<Runtime>> CreateRuntime(
    const ServerOptions& options) {
  MachineLimits limits = ReadMachineLimits();
  if (options.threads > 0) limits.threads = options.threads;
  if (options.memory_limit > 0) limits.memory_bytes = options.memory_limit;
  LimitWhatTheAllocatorKeeps(limits);
  ASSIGN_OR_RETURN(
      auto database,
      options.postgres.empty()
          ? store::OpenSqlite(options.data,
                              store::StoreMemoryBytes(limits.memory_bytes))
          : store::OpenPostgres(options.postgres));
  ASSIGN_OR_RETURN(SegmentArea segments, OpenSegmentArea(options));
  const std::chrono::duration<double> retention(options.retention_seconds);
  return std::make_unique<Runtime>(
      std::move(database), std::move(segments),
      Runtime::Settings{
          limits, options.data,
          std::chrono::duration_cast<Clock::Duration>(retention)});
}

class RunningServer final : public Server {
 public:
  explicit RunningServer(ServerOptions options)
      : options_(std::move(options)) {}

  ~RunningServer() override {
    if (background_ == nullptr) return;
    Log(Level::kInfo, "stopping");
    {
      const MutexLock lock(phase_mutex_);
      stopping_ = true;
      if (dispatcher_->ready()) dispatcher_->SetPhase(Phase::kDraining);
    }
    std::this_thread::sleep_for(
        std::chrono::duration<double>(options_.drain_seconds));
    // Ends the watches, jobs and re-indexing that would hold up the rest.
    runtime_->stopping = true;
    grpc_.reset();
    http_.reset();
    background_.reset();
    Log(Level::kInfo, "stopped");
  }

  absl::Status Open() {
    RETURN_IF_ERROR(ConfigureLog(options_.log_level, options_.log_format));
    RETURN_IF_ERROR(CheckNumbers(options_));
    ASSIGN_OR_RETURN(Keys keys, ReadKeys(options_));
    ASSIGN_OR_RETURN(const auto endpoints,
                     embed::ReadSettings(options_.embedders));
    if (WantsTls(options_)) {
      ASSIGN_OR_RETURN(Tls tls, ReadTls(options_));
      tls_.emplace(std::move(tls));
    }
    const bool may_be_public = !keys.empty() || options_.allow_unauthenticated;
    ASSIGN_OR_RETURN(const Endpoint grpc_endpoint,
                     ResolveGuarded(options_.listen, may_be_public));
    std::optional<Endpoint> http_endpoint;
    if (!options_.http.empty()) {
      ASSIGN_OR_RETURN(http_endpoint,
                       ResolveGuarded(options_.http, may_be_public));
    }

    // A closed socket or a file-size limit should fail a call, not the process.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    ASSIGN_OR_RETURN(runtime_, CreateRuntime(options_));
    // PostgreSQL may come up later, and the background then tries again.
    if (absl::Status prepared = store::Prepare(runtime_->store);
        !absl::IsUnavailable(prepared) || options_.postgres.empty()) {
      RETURN_IF_ERROR(prepared);
    }
    catalog_.emplace(*runtime_);
    embedders_.emplace(*runtime_, endpoints);
    dispatcher_.emplace(*runtime_, *catalog_, *embedders_, std::move(keys));

    limits_.emplace(runtime_->memory,
                    std::chrono::duration_cast<CallLimits::Duration>(
                        std::chrono::duration<double>(options_.stall_seconds)));
    const FrontEndOptions front_end = {
        *dispatcher_, *limits_, tls_ ? &*tls_ : nullptr, runtime_->threads};
    ASSIGN_OR_RETURN(grpc_, GrpcServer::Start(grpc_endpoint, front_end,
                                              !options_.postgres.empty()));
    grpc_address_ = grpc_endpoint.WithPort(grpc_->port());
    if (http_endpoint) {
      ASSIGN_OR_RETURN(http_, HttpServer::Start(*http_endpoint, front_end));
      http_address_ = http_endpoint->WithPort(http_->port());
    }
    Log(Level::kInfo, "listening",
        {{"grpc", grpc_address_},
         {"http", http_address_},
         {"threads", runtime_->threads},
         {"memory_limit", runtime_->memory.limit()}});
    background_ = std::make_unique<Background>(
        *runtime_, *catalog_, *embedders_, options_, [this] { OnLoaded(); });
    return absl::OkStatus();
  }

  void Reload() override {
    if (!options_.keys_file.empty()) {
      absl::StatusOr<Keys> keys = ReadKeys(options_);
      if (keys.ok()) dispatcher_->SetKeys(*keys);
      LogReload("keys", keys.status());
    }
    if (tls_) {
      absl::StatusOr<Tls> tls = ReadTls(options_);
      if (tls.ok()) tls_->Set(*tls);
      LogReload("tls", tls.status());
    }
  }

  bool loaded() const override { return loaded_; }
  std::string grpc_address() const override { return grpc_address_; }
  std::string http_address() const override { return http_address_; }

 private:
  void OnLoaded() {
    const MutexLock lock(phase_mutex_);
    if (stopping_) return;
    dispatcher_->SetPhase(options_.role == ServerRole::kTrain
                              ? Phase::kTrainingOnly
                              : Phase::kServing);
    loaded_ = true;
    Log(Level::kInfo, "loaded", {{"collections", catalog_->All().size()}});
  }

  const ServerOptions options_;
  std::unique_ptr<Runtime> runtime_;
  std::optional<Catalog> catalog_;
  std::optional<embed::Embedders> embedders_;
  std::optional<Dispatcher> dispatcher_;
  std::optional<CallLimits> limits_;
  std::optional<Reloadable<Tls>> tls_;
  std::unique_ptr<GrpcServer> grpc_;
  std::unique_ptr<HttpServer> http_;
  std::string grpc_address_;
  std::string http_address_;
  Mutex phase_mutex_;
  bool stopping_ ABSL_GUARDED_BY(phase_mutex_) = false;
  std::atomic<bool> loaded_ = false;
  std::unique_ptr<Background> background_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(
    const ServerOptions& options) {
  auto server = std::make_unique<RunningServer>(options);
  RETURN_IF_ERROR(CatchExceptions([&] { return server->Open(); }));
  return server;
}

}  // namespace nearbound
