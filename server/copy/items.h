#pragma once

#include <optional>

#include "server/copy/destination.h"
#include "server/store/items.h"

namespace nearbound::copy {

// Makes the destination's items those of the source. It keeps no position: each
// attempt reads all items, but neither embeds nor writes one that is there.
class ItemCopier {
 public:
  explicit ItemCopier(const Destination& to) : to_(to) {}

  // Returns the source as of the version that the destination now equals. After
  // an error it can be called again.
  absl::StatusOr<store::Head> CatchUp();

 private:
  absl::Status CopySome(store::ItemCursor& cursor);
  absl::Status DeleteLeftovers();

  const Destination& to_;
  std::optional<store::ItemCursor> cursor_;
  bool has_leftovers_ =
      true;  // Of items that were deleted before the cursor began.
  double read_ = 0;
  double total_ = 0;
};

}  // namespace nearbound::copy
