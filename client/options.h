#pragma once

#include <string>

#include "absl/time/time.h"

namespace nearbound {

// How long a call may go on.
struct Patience {
  // The deadline of each request or stream, its retries included. There is none
  // by default, as activating a model or taking a backup lasts as long as the
  // collection is large. A server that dies is noticed within a minute anyway.
  absl::Duration timeout = absl::InfiniteDuration();

  // How long to keep retrying after a request first fails with UNAVAILABLE.
  absl::Duration retry_for = absl::Seconds(10);
};

struct ClientOptions {
  // HOST:PORT, or any gRPC target. Calls are spread over all the addresses that
  // the name resolves to.
  std::string server = "127.0.0.1:7700";

  // Sent with every call if not empty. Only TLS keeps it secret on the way.
  std::string api_key;

  // Any of the four fields below also turns TLS on.
  bool tls = false;
  // PEM text: the authorities to trust, instead of the system's.
  std::string tls_ca;
  // PEM text: this client's certificate chain and private key, for mutual TLS.
  std::string tls_certificate;
  std::string tls_key;
  // The name to expect in the server's certificate, instead of its host name.
  std::string tls_server_name;

  Patience patience;
};

}  // namespace nearbound
