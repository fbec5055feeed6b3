// Reads the feedback log for the learner.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "base/memory_budget.h"
#include "base/workers.h"
#include "server/store/judgements.h"
#include "server/store/store.h"
#include "training/examples.h"

namespace nearbound {

struct LoggedSearches {
  // Newest first. In place of rows they have positions in `keys`.
  std::vector<ClickedSearch> searches;
  std::vector<uint64_t> keys;  // As store::End::key.
  size_t result_count = 0;

  // The points that were not loaded already. An id may be of no item.
  std::vector<std::string> new_ids;
  store::QueryVectors new_queries;
};

// Each counts the points whose keys are loaded already, too.
struct LogLimits {
  size_t points;
  size_t bytes;  // That a training would take.
};

// The newest searches, as many as keep within `limits`, and their pairs within
// kMaxTrainingJudgements. Each has its first kMaxShownResults results. `memory`
// grows by their queries.
absl::StatusOr<LoggedSearches> ReadSearches(
    store::Store& store, const store::Head& head,
    const absl::flat_hash_set<uint64_t>& loaded, const LogLimits& limits,
    MemoryBudget::Reservation& memory, const Workers& workers);

}  // namespace nearbound
