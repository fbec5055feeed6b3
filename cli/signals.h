// SIGINT and SIGTERM as requests to stop. Call these on the main thread.
#pragma once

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

void WaitForStopSignal();

}  // namespace nearbound
