#include "server/tls.h"

#include <gnutls/gnutls.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <new>
#include <utility>
#include <vector>

#include "base/status.h"

namespace nearbound {
namespace {

gnutls_datum_t DatumOf(std::string& text) {
  return {reinterpret_cast<unsigned char*>(text.data()),
          static_cast<unsigned int>(text.size())};
}

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<BIO> StreamOf(const std::string& text) {
  return {BIO_new_mem_buf(text.c_str(), -1), BIO_free_all};
}

// Without a passphrase, OpenSSL would ask for one on the terminal.
char no_passphrase[] = "";

std::vector<Owned<X509>> ReadCertificates(const std::string& text) {
  const Owned<BIO> stream = StreamOf(text);
  std::vector<Owned<X509>> certificates;
  while (X509* next = PEM_read_bio_X509_AUX(stream.get(), nullptr, nullptr,
                                            no_passphrase)) {
    certificates.emplace_back(next, X509_free);
  }
  ERR_clear_error();  // The end of the text counts as an error.
  return certificates;
}

// gRPC loads the files with OpenSSL, which is stricter than GnuTLS, and does
// not report a failure.
absl::Status CheckWithOpenSsl(const TlsFiles& files) {
  const Owned<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (context == nullptr) throw std::bad_alloc();
  const std::vector<Owned<X509>> chain = ReadCertificates(files.certificate);
  const Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(StreamOf(files.key).get(), nullptr, nullptr,
                              no_passphrase),
      EVP_PKEY_free);
  bool usable = !chain.empty() && key != nullptr &&
                SSL_CTX_use_certificate(context.get(), chain[0].get()) == 1 &&
                SSL_CTX_use_PrivateKey(context.get(), key.get()) == 1 &&
                SSL_CTX_check_private_key(context.get()) == 1;
  for (size_t i = 1; usable && i < chain.size(); ++i) {
    usable = SSL_CTX_add1_chain_cert(context.get(), chain[i].get()) == 1;
  }
  if (usable) return absl::OkStatus();
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return InvalidArgument(
      "cannot use --tls-certificate and --tls-key: OpenSSL refuses them (%s). "
      "Put the server's certificate first, and use strong keys, such as P-256 "
      "or RSA of 2048 bits.",
      reason != nullptr ? reason : "unreadable");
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
  RETURN_IF_ERROR(CheckWithOpenSsl(files));
  if (const gnutls_datum_t authority = DatumOf(files.client_ca);
      authority.size > 0 &&
      (gnutls_certificate_set_x509_trust_mem(credentials, &authority,
                                             GNUTLS_X509_FMT_PEM) <= 0 ||
       ReadCertificates(files.client_ca).empty())) {
    return InvalidArgument(
        "cannot use --tls-client-ca. It must hold certificates in PEM.");
  }
  tls.files_ = std::move(files);
  return tls;
}

}  // namespace nearbound
