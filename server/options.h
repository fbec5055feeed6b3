#pragma once

#include <cstddef>
#include <string>

#include "server/runtime/embedder_options.h"
#include "server/runtime/log.h"

namespace nearbound {

enum class ServerRole {
  kAll,
  kServe,  // Runs no training jobs.
  kTrain,  // Runs jobs and takes no calls, so it never reports ready.
};

// Everything an operator can set. Server::Start checks it.
struct ServerOptions {
  // The folder of the SQLite store, created if need be. Ignored if `postgres`,
  // a libpq URL or connection string, is set.
  std::string data = "nearbound-data";
  std::string postgres;
  // With `postgres`, a folder of this server's own in which its indexes outlast
  // it. Without one they lie in temporary files.
  std::string scratch;

  // HOST:PORT; port 0 picks a free one. An empty `http` turns HTTP off.
  std::string listen = "127.0.0.1:7700";
  std::string http = "127.0.0.1:7701";

  ServerRole role = ServerRole::kAll;

  // 0 takes each from the container's limits, else from the machine.
  int threads = 0;
  size_t memory_limit = 0;  // Bytes.

  // Entries of the form ROLE:KEY, separated by commas or white space, with the
  // roles read, write and admin. In the file, # starts a comment line. `keys`
  // should come from the environment, as other users can read a command line.
  std::string keys;
  std::string keys_file;
  // Permits listening beyond loopback without keys.
  bool allow_unauthenticated = false;

  // PEM files. With `tls_client_ca`, clients must present a certificate.
  std::string tls_certificate;
  std::string tls_key;
  std::string tls_client_ca;

  // How long request ids and deletions are remembered. A replica that is away
  // for longer reloads.
  double retention_seconds = 600;
  // How long a silent trainer keeps its job before another takes over.
  double lease_seconds = 10;
  // How long a stopping server goes on taking calls while it reports not ready,
  // so that a balancer can notice.
  double drain_seconds = 0;
  // How long a client may take to send or read one message of a call.
  double stall_seconds = 60;

  EmbedderOptions embedders;

  std::string log_level = "info";  // debug, info, warning, error or off.
  LogFormat log_format = LogFormat::kText;
};

}  // namespace nearbound
