#pragma once

#include <grpcpp/security/server_credentials.h>

#include <memory>

#include "server/reloadable.h"
#include "server/tls.h"

namespace nearbound {

// Credentials under which each new connection gets the current `tls`. Both must
// outlive the server.
std::shared_ptr<grpc::ServerCredentials> ReloadingCredentials(
    const Reloadable<Tls>& tls);

}  // namespace nearbound
