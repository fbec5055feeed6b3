// Training jobs. A worker holds one by a lease, and every write of its own
// names the fence that it claimed, so a worker that was replaced writes
// nothing.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/store/collections.h"
#include "server/store/connection.h"

namespace nearbound::store {

struct JobRow {
  int64_t uid = 0;
  int64_t id = 0;
  bool ended = false;
  int64_t fence = 0;  // Counts the claims.
  int64_t lease_end = 0;
  std::string request;  // An encoded v1::TrainRequest.
  std::string status;   // An encoded v1::Job.
};

// Also deletes the oldest jobs that have ended.
absl::Status InsertJob(Connection& db, const JobRow& row);

absl::StatusOr<JobRow> ReadJob(Connection& db, const Schema& schema,
                               int64_t id);

// Newest first, from the first below `before`.
absl::StatusOr<std::vector<JobRow>> ListJobs(Connection& db, int64_t uid,
                                             int64_t before, int64_t limit);

// Of every collection, by uid and then oldest first.
absl::StatusOr<std::vector<JobRow>> AllUnfinishedJobs(Connection& db);
// Oldest first.
absl::StatusOr<std::vector<JobRow>> UnfinishedJobs(Connection& db, int64_t uid);

// Saves `row` if the job has not ended and still has `fence`. Aborted if not.
absl::Status UpdateJob(Connection& db, const JobRow& row, int64_t fence);

// For the only server of a database, whose earlier life held every lease.
absl::Status ExpireLeases(Connection& db);

}  // namespace nearbound::store
