#pragma once

#include "server/api.h"
#include "server/call_limits.h"
#include "server/reloadable.h"
#include "server/tls.h"

namespace nearbound {

// What both front ends are given. All of it must outlive them.
struct FrontEndOptions {
  Api& api;
  CallLimits& limits;
  const Reloadable<Tls>* tls;  // Null if TLS is off.
  int threads;
};

}  // namespace nearbound
