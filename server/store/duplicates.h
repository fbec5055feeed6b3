// The duplicates that jobs have found. A job writes its result in many
// transactions, and publishes it in the one that ends the job.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "server/store/collections.h"
#include "server/store/connection.h"

namespace nearbound::store {

struct DuplicateRow {
  int64_t cluster = 0;
  std::string id;
};

// Comes before the job's first row, and may be repeated.
absl::Status BeginDuplicates(Connection& db, int64_t uid, int64_t job);

// Skips the items that have been deleted, whose ids must not be stored again.
absl::Status InsertDuplicates(Connection& db, int64_t uid, int64_t job,
                              std::span<const DuplicateRow> rows);

// Also withdraws the collection's results beyond the newest few.
absl::Status PublishDuplicates(Connection& db, int64_t uid, int64_t job);

// `job` if its result is published, or for 0 the newest job whose result is.
// NotFound or FailedPrecondition says why there is none.
absl::StatusOr<int64_t> FindDuplicatesJob(Connection& db, const Schema& schema,
                                          int64_t job);

// By cluster and id, from the first row above `after`. Leaves out deleted
// items, and the last item of a cluster whose others are deleted.
absl::StatusOr<std::vector<DuplicateRow>> ListDuplicates(
    Connection& db, int64_t uid, int64_t job, const DuplicateRow& after,
    int64_t limit);

// Deletes up to `limit` of a job's rows, and returns how many.
absl::StatusOr<int64_t> DeleteDuplicates(Connection& db, int64_t uid,
                                         int64_t job, int64_t limit);

// Removes these items from every result of the collection.
absl::Status EraseDuplicates(Connection& db, int64_t uid,
                             std::span<const std::string> ids);

// A result is abandoned once its job is gone, or has ended and does not have it
// published. A purge deletes up to `limit` rows, and returns 0 if none is left.
absl::StatusOr<bool> HasAbandonedDuplicates(Connection& db);
absl::StatusOr<int64_t> PurgeAbandonedDuplicates(Connection& db, int64_t limit);

}  // namespace nearbound::store
