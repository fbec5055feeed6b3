#include "server/call_limits.h"

#include <algorithm>

#include "base/status.h"
#include "server/api.h"

namespace nearbound {
namespace {

constexpr size_t kMiB = 1 << 20;
// Holds a page of a listing, or a reply of the default size.
constexpr size_t kMediumBytes = 4 * kMiB;
// Holds one of the clients' import batches.
constexpr size_t kLeastMaxRequestBytes = 16 * kMiB;
constexpr size_t kMaxRequestShareBytes = 1024 * kMiB;
// Each this many bytes of a message earn it one more stall timeout.
constexpr size_t kBytesPerTimeout = 16 * kMiB;

int SizeClass(size_t bytes) {
  return (bytes > MemoryShare::kSmallBytes) + (bytes > kMediumBytes);
}

}  // namespace

absl::Status MemoryShare::Claim::TryResize(size_t bytes) {
  const size_t before = this->bytes();
  if (bytes <= std::max(before, kSmallBytes)) {
    Resize(bytes);
    return absl::OkStatus();
  }
  if (!share_.Move(before, bytes, /*forced=*/false)) {
    return absl::ResourceExhaustedError(share_.refusal_);
  }
  absl::Status grown = reservation_.Grow(
      bytes - before, MemoryBudget::Purpose::kCall, share_.work_);
  if (!grown.ok()) share_.Move(bytes, before, /*forced=*/true);
  return grown;
}

void MemoryShare::Claim::Resize(size_t bytes) {
  if (bytes == this->bytes()) return;
  share_.Move(this->bytes(), bytes, /*forced=*/true);
  reservation_.Resize(bytes);
}

MemoryShare::MemoryShare(MemoryBudget& memory, size_t bytes, const char* work,
                         const char* refusal)
    : memory_(memory),
      work_(work),
      refusal_(refusal),
      room_{0, bytes / 4, bytes - bytes / 4} {}

bool MemoryShare::Move(size_t from, size_t to, bool forced) {
  if (std::max(from, to) <= kSmallBytes) return true;
  const int old_class = SizeClass(from);
  const int new_class = SizeClass(to);
  const MutexLock lock(mutex_);
  const size_t others = used_[new_class] - (old_class == new_class ? from : 0);
  if (!forced && others > 0 && others + to > room_[new_class]) return false;
  if (old_class > 0) used_[old_class] -= from;
  if (new_class > 0) used_[new_class] += to;
  return true;
}

CallLimits::CallLimits(MemoryBudget& memory, Duration stall_timeout)
    : memory(memory),
      stall_timeout(stall_timeout),
      max_request_bytes(std::clamp(memory.limit() / 8 / kMiB * kMiB,
                                   kLeastMaxRequestBytes, kMaxRequestBytes)),
      request_share_bytes(std::clamp(memory.limit() / 8, 2 * max_request_bytes,
                                     kMaxRequestShareBytes)),
      requests(memory, request_share_bytes, "this request",
               "the server is taking in too many large requests; nothing was "
               "changed. Try again shortly, or send smaller batches."),
      replies(memory, memory.limit() / 4, "the reply",
              "the server holds too many large replies that their clients have "
              "not read yet. Try again shortly, or ask for less at once.") {}

absl::Status CallLimits::CheckRequestSize(size_t bytes) const {
  if (bytes <= max_request_bytes) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted,
               "a request may take %d MiB; nothing was changed. Send smaller "
               "batches%s.",
               max_request_bytes / kMiB,
               max_request_bytes < kMaxRequestBytes
                   ? ", or give the server more memory (--memory-limit)"
                   : "");
}

CallLimits::Duration CallLimits::TimeToMove(size_t bytes) const {
  return stall_timeout * static_cast<int>(1 + bytes / kBytesPerTimeout);
}

absl::Status CallLimits::Stalled() const {
  return Error(absl::StatusCode::kDeadlineExceeded,
               "the client took more than %g seconds to send or read one "
               "message. Keep the call moving, or raise the server's "
               "--stall-timeout.",
               std::chrono::duration<double>(stall_timeout).count());
}

}  // namespace nearbound
