#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "server/engine/live_index.h"

namespace nearbound {

// Makes room for `rows` before they are stored; keep the result until they are
// applied. It waits a little if the index is far behind with linking or with
// clearing dead rows away. ResourceExhausted if they would not fit.
absl::StatusOr<ItemRoom::Share> AdmitItems(Runtime& runtime,
                                           const LiveIndex& live,
                                           std::span<const store::ItemRow> rows,
                                           const Workers& workers);

// The same for updates of `count` items that bring `new_bytes` of values.
absl::StatusOr<ItemRoom::Share> AdmitUpdates(Runtime& runtime,
                                             const IndexStats& stats,
                                             size_t count, size_t new_bytes,
                                             const Workers& workers);

}  // namespace nearbound
