#include "server/http/guards.h"

#include <arpa/inet.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "server/endpoint.h"
#include "server/http/reply.h"

namespace nearbound {
namespace {

// From the HOST, HOST:PORT or [HOST]:PORT of a Host header.
std::string HostName(const std::string& host) {
  return host.starts_with('[') ? host.substr(1, host.find(']') - 1)
                               : host.substr(0, host.find(':'));
}

bool IsNumericAddress(const std::string& name) {
  in6_addr ignored;
  return inet_pton(AF_INET, name.c_str(), &ignored) == 1 ||
         inet_pton(AF_INET6, name.c_str(), &ignored) == 1;
}

}  // namespace

std::string Header(MHD_Connection* connection, const char* name) {
  const char* value =
      MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
  return value != nullptr ? value : "";
}

std::string PeerOf(MHD_Connection* connection) {
  return Endpoint::Of(*MHD_get_connection_info(
                           connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
                           ->client_addr)
      .ToString();
}

gnutls_session_t TlsSessionOf(MHD_Connection* connection) {
  return static_cast<gnutls_session_t>(
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)
          ->tls_session);
}

absl::Status CheckClientCertificate(MHD_Connection* connection) {
  unsigned char for_clients[] = GNUTLS_KP_TLS_WWW_CLIENT;
  gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID, for_clients};
  unsigned int faults = 0;
  if (gnutls_certificate_verify_peers(TlsSessionOf(connection), &purpose, 1,
                                      &faults) == 0 &&
      faults == 0) {
    return absl::OkStatus();
  }
  return absl::UnauthenticatedError(
      "this server needs a valid client certificate from the authority it "
      "trusts. With curl, add --cert FILE --key FILE.");
}

absl::Status CheckOrigin(MHD_Connection* connection) {
  // The browser's own verdict holds behind a proxy that rewrites Host, but it
  // comes only over HTTPS and loopback.
  const std::string site = Header(connection, "Sec-Fetch-Site");
  const std::string origin = Header(connection, "Origin");
  const std::string host = Header(connection, "Host");
  const bool ours =
      site.empty() ? origin.empty() ||
                         absl::EqualsIgnoreCase(origin, "http://" + host) ||
                         absl::EqualsIgnoreCase(origin, "https://" + host)
                   : site == "same-origin" || site == "none";
  if (ours) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "a page from another origin may not call this server. Call it from your "
      "own back end, or serve both from one origin through a proxy.");
}

absl::Status CheckHost(MHD_Connection* connection) {
  const std::string name =
      absl::AsciiStrToLower(HostName(Header(connection, "Host")));
  if (name.empty() || name == "localhost" || IsNumericAddress(name)) {
    return absl::OkStatus();
  }
  return Error(absl::StatusCode::kPermissionDenied,
               "a server without API keys does not answer to the host name "
               "\"%.100s\". Use localhost or its IP address, or give it keys.",
               name);
}

absl::Status CheckContentType(MHD_Connection* connection) {
  std::string type = absl::AsciiStrToLower(Header(connection, "Content-Type"));
  type = type.substr(0, type.find_first_of("; \t"));
  if (type == kJsonType || type == kJsonLinesType) return absl::OkStatus();
  return InvalidArgument(
      "the request must be declared as JSON, not as \"%.100s\". With curl, use "
      "--json in place of -d, or add -H 'Content-Type: application/json'.",
      type);
}

}  // namespace nearbound
