// Keeps track of the judgements whose items are no longer what was judged.
#pragma once

#include <span>

#include "server/store/items.h"

namespace nearbound::store {

// Call it before writing `rows`, in the same write. A judgement goes void with
// its item's deletion or a real change of its vector, follows a slight one, and
// stands again if the judged vector returns.
absl::Status FollowItemChanges(Connection& db, Head& head,
                               std::span<const ItemRow> rows);

// For judgements that were stored without that.
absl::Status MarkVoidJudgements(Connection& db, Head& head);

}  // namespace nearbound::store
