#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "server/engine/collection.h"
#include "server/engine/runtime.h"
#include "training/baselines.h"
#include "training/examples.h"

namespace nearbound {

// A collection's supervision, as the learner takes it.
struct StoredExamples {
  Examples examples;
  std::vector<std::string> item_ids;  // Of the first rows.
  size_t skipped_judgements = 0;      // Their items were deleted or changed.
};

// Up to `count` of the snapshot's ids, the same ones each time as far as writes
// allow. With a `label_field`, the items that have it come first.
absl::StatusOr<std::vector<std::string_view>> SampleItems(
    Runtime& runtime, const store::Schema& schema, const Snapshot& snapshot,
    const std::string& label_field, size_t count, const Workers& workers);

// Reads the newest judgements with their points, and other items up to
// `max_rows` in all. `memory` is set to what learning from them will take.
absl::StatusOr<StoredExamples> LoadExamples(Runtime& runtime, const View& view,
                                            const std::string& label_field,
                                            size_t max_rows,
                                            MemoryBudget::Reservation& memory,
                                            const Workers& workers);

absl::Status NoLabels(const store::Schema& schema, const std::string& field);

absl::StatusOr<Baselines> LoadBaselines(store::Connection& db,
                                        const store::Head& head);

}  // namespace nearbound
