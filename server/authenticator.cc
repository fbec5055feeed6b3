#include "server/authenticator.h"

#include <utility>

#include "server/runtime/log.h"

namespace nearbound {
namespace {

constexpr std::chrono::seconds kLogPeriod(10);

}  // namespace

absl::StatusOr<Role> Authenticator::Authenticate(std::string_view authorization,
                                                 Api::Peer peer) {
  if (!requires_keys_) return Role::kAdmin;
  absl::StatusOr<Role> role = keys_.Get()->Authenticate(authorization);
  if (role.ok()) return role;
  int64_t calls = 0;
  {
    const MutexLock lock(mutex_);
    ++unlogged_;
    const Clock::Time now = Clock::Real().Now();
    if (now < next_log_) return role;
    next_log_ = now + kLogPeriod;
    calls = std::exchange(unlogged_, 0);
  }
  Log(Level::kWarning, "key refused",
      {{"peer", peer()},
       {"key", authorization.empty() ? "missing" : "unknown"},
       {"calls", calls}});
  return role;
}

}  // namespace nearbound
