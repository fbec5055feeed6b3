#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "server/engine/collection.h"
#include "server/engine/runtime.h"
#include "server/store/models.h"
#include "training/baselines.h"
#include "training/examples.h"

namespace nearbound {

// A collection's supervision, as the learner takes it.
struct StoredExamples {
  Examples examples;
  std::vector<std::string> item_ids;     // Of the first rows.
  std::vector<std::string> query_texts;  // Of the others; some may be empty.
  size_t skipped_judgements = 0;         // Their items were deleted or changed.
};

// Up to `count` of the shard's ids, the same ones each time as far as writes
// allow. With a `label_field`, the items that have it come first.
absl::StatusOr<std::vector<std::string>> SampleItems(
    const Shard& shard, const std::string& label_field, size_t count);

enum class Searches { kLoad, kOmit };

// Reads the newest judgements with their points, then the newest searches with
// theirs, and other items up to `max_rows` in all. `memory` is set to what
// learning from them will take.
absl::StatusOr<StoredExamples> LoadExamples(
    Runtime& runtime, const View& view, const std::string& label_field,
    size_t max_rows, MemoryBudget::Reservation& memory, const Workers& workers,
    Searches searches = Searches::kLoad);

absl::Status NoLabels(const store::Schema& schema, const std::string& field);

// The label field of the newest of `models` that was trained.
absl::StatusOr<std::string> NewestLabelField(
    store::Connection& db, const store::Head& head,
    const std::vector<store::ModelRow>& models);

absl::StatusOr<Baselines> LoadBaselines(store::Connection& db,
                                        const store::Head& head);

}  // namespace nearbound
