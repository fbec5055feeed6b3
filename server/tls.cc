#include "server/tls.h"

#include <gnutls/gnutls.h>

#include <new>
#include <utility>

#include "base/status.h"

namespace nearbound {
namespace {

gnutls_datum_t DatumOf(std::string& text) {
  return {reinterpret_cast<unsigned char*>(text.data()),
          static_cast<unsigned int>(text.size())};
}

}  // namespace

absl::StatusOr<Tls> Tls::Parse(TlsFiles files) {
  gnutls_certificate_credentials_t credentials = nullptr;
  if (gnutls_certificate_allocate_credentials(&credentials) < 0) {
    throw std::bad_alloc();
  }
  Tls tls;
  tls.gnutls_.reset(credentials, gnutls_certificate_free_credentials);
  const gnutls_datum_t certificate = DatumOf(files.certificate);
  const gnutls_datum_t key = DatumOf(files.key);
  if (const int error = gnutls_certificate_set_x509_key_mem(
          credentials, &certificate, &key, GNUTLS_X509_FMT_PEM);
      error < 0) {
    return InvalidArgument(
        "cannot use --tls-certificate and --tls-key: %s They must be PEM, and "
        "the key must be unencrypted and match its certificate.",
        gnutls_strerror(error));
  }
  if (const gnutls_datum_t authority = DatumOf(files.client_ca);
      authority.size > 0 &&
      gnutls_certificate_set_x509_trust_mem(credentials, &authority,
                                            GNUTLS_X509_FMT_PEM) <= 0) {
    return InvalidArgument(
        "cannot use --tls-client-ca. It must hold certificates in PEM.");
  }
  tls.files_ = std::move(files);
  return tls;
}

}  // namespace nearbound
