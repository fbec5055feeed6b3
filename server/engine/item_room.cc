#include "server/engine/item_room.h"

#include <algorithm>

#include "base/status.h"
#include "index/environment.h"

namespace nearbound {
namespace {

constexpr auto kCall = MemoryBudget::Purpose::kCall;

// Threads, libraries and the store's caches, and then what the allocator
// wastes.
size_t ProgramBytes(size_t limit) {
  return std::min(limit / 2,
                  (20 << 20) + std::min(limit / 32 * 3, size_t{1} << 30));
}

}  // namespace

ItemRoom::ItemRoom(MemoryBudget& memory)
    : memory_(memory),
      program_(memory.Hold(ProgramBytes(memory.limit()))),
      present_(memory.Available(MemoryBudget::Purpose::kBackground) -
               IndexEnvironment::MaxMergeBytes(memory)),
      // Dead rows are cleared away a little before they come to a fifth more.
      settled_((present_.limit() - IndexEnvironment::MaxTailBytes(memory)) / 6 *
               5) {}

ItemRoom::Share ItemRoom::EmptyShare() {
  Share share;
  share.settled_ = settled_.Hold();
  share.present_ = present_.Hold();
  share.overall_ = memory_.Hold();
  return share;
}

absl::Status ItemRoom::Grow(MemoryBudget& room,
                            MemoryBudget::Reservation& share, size_t bytes,
                            std::string_view work) {
  if (share.Grow(bytes, kCall, work).ok()) return absl::OkStatus();
  return memory_.Refusal(bytes, room.Available(kCall), work);
}

absl::StatusOr<ItemRoom::Share> ItemRoom::ReserveLasting(
    size_t bytes, std::string_view work) {
  Share share = EmptyShare();
  RETURN_IF_ERROR(Grow(settled_, share.settled_, bytes, work));
  return share;
}

absl::Status ItemRoom::ReserveRows(size_t bytes, Share& share,
                                   std::string_view work) {
  RETURN_IF_ERROR(Grow(present_, share.present_, bytes, work));
  absl::Status status = share.overall_.Grow(bytes, kCall, work);
  if (!status.ok()) share.present_.Resize(share.present_.bytes() - bytes);
  return status;
}

}  // namespace nearbound
