#pragma once

#include <cstdint>
#include <string_view>

#include "base/clock.h"
#include "base/mutex.h"
#include "server/api.h"
#include "server/keys.h"
#include "server/reloadable.h"

namespace nearbound {

// Checks callers against the current keys, and logs those that it refuses at a
// bounded rate. Thread-safe.
class Authenticator {
 public:
  explicit Authenticator(Keys keys)
      : requires_keys_(!keys.empty()), keys_(std::move(keys)) {}

  // Constant, so that no reload can open a server to everyone.
  bool requires_keys() const { return requires_keys_; }
  void SetKeys(Keys keys) { keys_.Set(std::move(keys)); }

  // As Api::Authenticate.
  absl::StatusOr<std::shared_ptr<const Grants>> Authenticate(
      std::string_view authorization, Api::Peer peer);

 private:
  const bool requires_keys_;
  Reloadable<Keys> keys_;
  Mutex mutex_;
  Clock::Time next_log_ ABSL_GUARDED_BY(mutex_);
  int64_t unlogged_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace nearbound
