#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "base/memory_budget.h"
#include "index/snapshot.h"

namespace nearbound {

// The part of the memory limit that the live indexes may fill. The rest is kept
// for the program, for calls and for one merge, without which nothing could be
// linked or cleared away. Thread-safe.
class ItemRoom {
 public:
  // One index's use of the room, or what one write is about to add to it.
  class Share {
   public:
    Share() = default;
    void Update(const IndexStats& stats) {
      settled_.Resize(stats.settled_bytes);
      present_.Resize(stats.memory_bytes);
    }

   private:
    friend class ItemRoom;
    MemoryBudget::Reservation settled_;
    MemoryBudget::Reservation present_;
    MemoryBudget::Reservation overall_;
  };

  // Also sets aside what the program takes whatever it does.
  explicit ItemRoom(MemoryBudget& memory);

  Share EmptyShare();

  // ResourceExhausted unless the indexes have room to stay `bytes` larger.
  absl::StatusOr<Share> ReserveLasting(size_t bytes, std::string_view work);

  // Adds room for rows that are about to be written, whether or not they
  // replace others. Background work may cure a refusal.
  absl::Status ReserveRows(size_t bytes, Share& share, std::string_view work);

 private:
  absl::Status Grow(MemoryBudget& room, MemoryBudget::Reservation& share,
                    size_t bytes, std::string_view work);

  MemoryBudget& memory_;
  MemoryBudget::Reservation program_;
  MemoryBudget present_;  // As the indexes are, with dead rows and tails.
  MemoryBudget settled_;  // As background work will leave them.
};

}  // namespace nearbound
