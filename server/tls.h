#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"

struct gnutls_certificate_credentials_st;

namespace nearbound {

// The contents of the PEM files. TLS is mutual if `client_ca` is not empty.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string client_ca;
};

// TLS files that are known to be usable.
class Tls {
 public:
  // InvalidArgument names the flag of the file that is at fault.
  static absl::StatusOr<Tls> Parse(TlsFiles files);

  const TlsFiles& files() const { return files_; }
  bool mutual() const { return !files_.client_ca.empty(); }

  // The same, for libmicrohttpd's sessions.
  gnutls_certificate_credentials_st* gnutls() const { return gnutls_.get(); }

 private:
  TlsFiles files_;
  std::shared_ptr<gnutls_certificate_credentials_st> gnutls_;
};

}  // namespace nearbound
