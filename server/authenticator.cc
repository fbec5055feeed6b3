#include "server/authenticator.h"

#include <utility>

#include "server/runtime/log.h"

namespace nearbound {
namespace {

constexpr std::chrono::seconds kLogPeriod(10);

std::shared_ptr<Grants> AdminOfAll() {
  auto grants = std::make_shared<Grants>();
  grants->Add(Role::kAdmin);
  return grants;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Grants>> Authenticator::Authenticate(
    std::string_view authorization, Api::Peer peer) {
  if (!requires_keys_) {
    static const auto* const all =
        new std::shared_ptr<const Grants>(AdminOfAll());
    return *all;
  }
  auto grants = keys_.Get()->Authenticate(authorization);
  if (grants.ok()) return grants;
  int64_t calls = 0;
  {
    const MutexLock lock(mutex_);
    ++unlogged_;
    const Clock::Time now = Clock::Real().Now();
    if (now < next_log_) return grants;
    next_log_ = now + kLogPeriod;
    calls = std::exchange(unlogged_, 0);
  }
  Log(Level::kWarning, "key refused",
      {{"peer", peer()},
       {"key", authorization.empty() ? "missing" : "unknown"},
       {"calls", calls}});
  return grants;
}

}  // namespace nearbound
