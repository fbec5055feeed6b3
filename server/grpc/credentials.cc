// gRPC's certificate fetcher is in its C interface alone. The C++ interface can
// only watch files, and would take up half of a replacement.
#include "server/grpc/credentials.h"

#include <grpc/grpc_security.h>

#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#define NEARBOUND_GRPC_WRAPS_C_CREDENTIALS
#endif

namespace nearbound {
namespace {

// Answers gRPC, which asks before each handshake whether the files are new.
class Fetcher {
 public:
  explicit Fetcher(const Reloadable<Tls>& tls) : tls_(tls) {}

  grpc_server_credentials* NewCredentials() {
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            tls_.Get()->mutual()
                ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE,
            [](void* self, grpc_ssl_server_certificate_config** config) {
              return static_cast<Fetcher*>(self)->Fetch(config);
            },
            this));
  }

 private:
  grpc_ssl_certificate_config_reload_status Fetch(
      grpc_ssl_server_certificate_config** config) {
    const MutexLock lock(mutex_);
    const std::shared_ptr<const Tls> current = tls_.Get();
    if (current == fetched_)
      return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    fetched_ = current;
    const TlsFiles& files = current->files();
    const grpc_ssl_pem_key_cert_pair identity = {files.key.c_str(),
                                                 files.certificate.c_str()};
    // gRPC 1.51 insists on an authority even if it asks for no certificate.
    const std::string& authority =
        current->mutual() ? files.client_ca : files.certificate;
    *config = grpc_ssl_server_certificate_config_create(authority.c_str(),
                                                        &identity, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const Reloadable<Tls>& tls_;
  Mutex mutex_;
  std::shared_ptr<const Tls> fetched_ ABSL_GUARDED_BY(mutex_);
};

class Credentials final : private Fetcher, public grpc::ServerCredentials {
 public:
#ifdef NEARBOUND_GRPC_WRAPS_C_CREDENTIALS
  explicit Credentials(const Reloadable<Tls>& tls)
      : Fetcher(tls), ServerCredentials(NewCredentials()) {}
#else
  explicit Credentials(const Reloadable<Tls>& tls) : Fetcher(tls) {}

  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}

 private:
  int AddPortToServer(const std::string& address,
                      grpc_server* server) override {
    grpc_server_credentials* const credentials = NewCredentials();
    const int port =
        grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }
#endif
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> ReloadingCredentials(
    const Reloadable<Tls>& tls) {
  return std::make_shared<Credentials>(tls);
}

}  // namespace nearbound
