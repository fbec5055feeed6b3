#include "server/store/jobs.h"

#include "base/status.h"

namespace nearbound::store {
namespace {

constexpr int64_t kKeptJobs = 50;

#define SELECT_JOBS \
  "SELECT uid, id, ended, fence, lease_end, request, status FROM jobs "

absl::StatusOr<std::vector<JobRow>> QueryJobs(Connection& db, const char* sql,
                                              Parameters parameters) {
  std::vector<JobRow> rows;
  RETURN_IF_ERROR(db.Query(sql, parameters, [&](const Row& row) {
    rows.push_back({row.Int(0), row.Int(1), row.Int(2) != 0, row.Int(3),
                    row.Int(4), std::string(row.Bytes(5)),
                    std::string(row.Bytes(6))});
    return true;
  }));
  return rows;
}

}  // namespace

absl::Status InsertJob(Connection& db, const JobRow& row) {
  RETURN_IF_ERROR(
      db.Execute("INSERT INTO jobs VALUES ($1, $2, 0, 0, 0, $3, $4)",
                 {row.uid, row.id, row.request, row.status}));
  return db.Execute(
      "DELETE FROM jobs WHERE uid = $1 AND id <= $2 AND ended = 1",
      {row.uid, row.id - kKeptJobs});
}

absl::StatusOr<JobRow> ReadJob(Connection& db, const Schema& schema,
                               int64_t id) {
  ASSIGN_OR_RETURN(std::vector<JobRow> rows,
                   QueryJobs(db, SELECT_JOBS "WHERE uid = $1 AND id = $2",
                             {schema.uid, id}));
  if (!rows.empty()) return std::move(rows[0]);
  return NotFound(
      "collection \"%s\" has no job %d. List its jobs to see their ids.",
      schema.name, id);
}

absl::StatusOr<std::vector<JobRow>> ListJobs(Connection& db, int64_t uid,
                                             int64_t before, int64_t limit) {
  return QueryJobs(
      db, SELECT_JOBS "WHERE uid = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
      {uid, before, limit});
}

absl::StatusOr<std::vector<JobRow>> AllUnfinishedJobs(Connection& db) {
  return QueryJobs(db, SELECT_JOBS "WHERE ended = 0 ORDER BY uid, id", {});
}

absl::StatusOr<std::vector<JobRow>> UnfinishedJobs(Connection& db,
                                                   int64_t uid) {
  return QueryJobs(db, SELECT_JOBS "WHERE uid = $1 AND ended = 0 ORDER BY id",
                   {uid});
}

absl::Status UpdateJob(Connection& db, const JobRow& row, int64_t fence) {
  ASSIGN_OR_RETURN(
      const int64_t changed,
      db.Change("UPDATE jobs SET ended = $4, fence = $5, lease_end = $6, "
                "status = $7 "
                "WHERE uid = $1 AND id = $2 AND fence = $3 AND ended = 0",
                {row.uid, row.id, fence, int64_t{row.ended}, row.fence,
                 row.lease_end, row.status}));
  if (changed == 1) return absl::OkStatus();
  return Error(absl::StatusCode::kAborted,
               "job %d was cancelled, or taken over by another worker", row.id);
}

absl::Status ExpireLeases(Connection& db) {
  return db.Execute("UPDATE jobs SET lease_end = 0 WHERE ended = 0", {});
}

}  // namespace nearbound::store
