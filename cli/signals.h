// SIGINT and SIGTERM as requests to stop, and SIGHUP as one to reload. Call
// these on the main thread.
#pragma once

#include <functional>

#include "absl/status/status.h"

namespace nearbound {

// From now on the signals are noted instead of ending the process. A second
// SIGINT still ends it.
void CatchStopSignals();

// Cancelled once a signal has been caught.
absl::Status CheckStopSignals();

// Holds the signals for WaitForStopSignal, so that they interrupt neither this
// thread nor those that it starts later.
void BlockStopSignals();

// The same for SIGHUP.
void BlockReloadSignal();

// Calls `reload`, which needs BlockReloadSignal, for each SIGHUP meanwhile.
void WaitForStopSignal(const std::function<void()>& reload = nullptr);

}  // namespace nearbound
