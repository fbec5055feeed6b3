// Checks on a request that need only its connection and headers.
#pragma once

#include <gnutls/gnutls.h>
#include <microhttpd.h>

#include <string>

#include "absl/status/status.h"

namespace nearbound {

// Empty if the request has no such header.
std::string Header(MHD_Connection* connection, const char* name);

// The client's HOST:PORT.
std::string PeerOf(MHD_Connection* connection);

gnutls_session_t TlsSessionOf(MHD_Connection* connection);

// Unauthenticated unless the TLS client showed a certificate from the trusted
// authority. libmicrohttpd asks for one, but does not check it.
absl::Status CheckClientCertificate(MHD_Connection* connection);

// PermissionDenied if a browser sent the request for another origin's page.
absl::Status CheckOrigin(MHD_Connection* connection);

// PermissionDenied unless the request addresses the server by number or as
// localhost. Any other name may be a foreign site's, pointed at this address
// so that the browser takes its page for ours (DNS rebinding).
absl::Status CheckHost(MHD_Connection* connection);

// InvalidArgument unless the body is declared as JSON. A browser sends that
// type across origins only after a preflight, which this server never grants.
absl::Status CheckContentType(MHD_Connection* connection);

}  // namespace nearbound
