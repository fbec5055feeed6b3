#include "base/memory_budget.h"

#include <algorithm>

#include "base/status.h"

namespace nearbound {

absl::Status MemoryBudget::Reservation::Grow(size_t bytes, Purpose purpose,
                                             std::string_view work) {
  bool taken = budget_->TryTake(bytes, purpose);
  if (!taken && purpose != Purpose::kCache && budget_->drop_caches_) {
    budget_->drop_caches_();
    taken = budget_->TryTake(bytes, purpose);
  }
  if (!taken) return budget_->Refusal(bytes, budget_->Available(purpose), work);
  bytes_ += bytes;
  return absl::OkStatus();
}

size_t MemoryBudget::call_room() const {
  // At least enough for the batches of an import, where that can be spared.
  return std::clamp<size_t>(limit_ / 16, std::min<size_t>(limit_ / 8, 32 << 20),
                            1 << 30);
}

size_t MemoryBudget::Ceiling(Purpose purpose) const {
  if (purpose == Purpose::kCache) return limit_ / 8 * 5;
  return purpose == Purpose::kCall ? limit_ : limit_ - call_room();
}

size_t MemoryBudget::Available(Purpose purpose) const {
  return Ceiling(purpose) - std::min<size_t>(Ceiling(purpose), reserved_);
}

bool MemoryBudget::TryTake(size_t bytes, Purpose purpose) {
  for (size_t before = reserved_; before + bytes <= Ceiling(purpose);) {
    if (reserved_.compare_exchange_weak(before, before + bytes)) return true;
  }
  return bytes == 0;
}

absl::StatusOr<MemoryBudget::Reservation> MemoryBudget::Reserve(
    size_t bytes, Purpose purpose, std::string_view work) {
  Reservation reservation(this);
  RETURN_IF_ERROR(reservation.Grow(bytes, purpose, work));
  return reservation;
}

MemoryBudget::Reservation MemoryBudget::Hold(size_t bytes) {
  Reservation reservation(this);
  reservation.Resize(bytes);
  return reservation;
}

absl::Status MemoryBudget::Refusal(size_t bytes, size_t available,
                                   std::string_view work) const {
  return Error(absl::StatusCode::kResourceExhausted,
               "%s needs about %.1f MiB of memory, but only %.1f MiB is free "
               "under the memory limit of %d MiB; nothing was changed. Give "
               "the server more memory (--memory-limit), or delete items or "
               "collections.",
               work, bytes / 0x1p20, available / 0x1p20, limit_ >> 20);
}

}  // namespace nearbound
