#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "base/memory_budget.h"
#include "server/store/store.h"

namespace nearbound::backup {

// Passes the bytes of a backup file to `emit`, in order. The file holds the
// collection as it was at one version, though no transaction is open while
// `emit` runs and writers are never held up.
//
// Aborted if the collection, a model or a judgement's inline vector is deleted
// before it has been read.
// ResourceExhausted if `memory` has no room for the list of judgements.
absl::Status WriteBackup(
    store::Store& store, MemoryBudget& memory, std::string_view collection,
    absl::FunctionRef<absl::Status(std::string_view)> emit);

}  // namespace nearbound::backup
