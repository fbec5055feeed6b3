#include "server/store/duplicates.h"

#include <optional>

#include "base/status.h"
#include "server/store/jobs.h"

namespace nearbound::store {
namespace {

constexpr int64_t kKeptResults = 3;

struct Result {
  int64_t uid = 0;
  int64_t job = 0;
};

absl::StatusOr<std::optional<Result>> FindAbandoned(Connection& db) {
  std::optional<Result> found;
  RETURN_IF_ERROR(db.Query(
      "SELECT uid, job FROM duplicate_results r WHERE NOT EXISTS (SELECT 1 "
      "FROM jobs WHERE uid = r.uid AND id = r.job AND "
      "(ended = 0 OR r.published = 1)) LIMIT 1",
      {}, [&](const Row& row) {
        found = Result{row.Int(0), row.Int(1)};
        return true;
      }));
  return found;
}

}  // namespace

absl::Status BeginDuplicates(Connection& db, int64_t uid, int64_t job) {
  return db.Execute(
      "INSERT INTO duplicate_results VALUES ($1, $2, 0) ON CONFLICT DO NOTHING",
      {uid, job});
}

absl::Status InsertDuplicates(Connection& db, int64_t uid, int64_t job,
                              std::span<const DuplicateRow> rows) {
  return db
      .ChangeMany(
          "INSERT INTO duplicates SELECT $1, $2, $3, id FROM items "
          "WHERE uid = $1 AND id = $4 AND deleted = 0",
          rows.size(),
          [&](size_t i, std::vector<Parameter>& parameters) {
            parameters = {uid, job, rows[i].cluster, rows[i].id};
          })
      .status();
}

absl::Status PublishDuplicates(Connection& db, int64_t uid, int64_t job) {
  RETURN_IF_ERROR(db.Execute(
      "UPDATE duplicate_results SET published = 1 WHERE uid = $1 AND job = $2",
      {uid, job}));
  return db.Execute(
      "UPDATE duplicate_results SET published = 0 WHERE uid = $1 AND job <= "
      "(SELECT job FROM duplicate_results WHERE uid = $1 AND published = 1 "
      "ORDER BY job DESC LIMIT 1 OFFSET $2)",
      {uid, kKeptResults});
}

absl::StatusOr<int64_t> FindDuplicatesJob(Connection& db, const Schema& schema,
                                          int64_t job) {
  ASSIGN_OR_RETURN(
      const std::optional<int64_t> found,
      db.QueryInt("SELECT job FROM duplicate_results r JOIN jobs j ON j.uid = "
                  "r.uid AND j.id = r.job WHERE r.uid = $1 AND published = 1 "
                  "AND $2 IN (0, job) ORDER BY job DESC LIMIT 1",
                  {schema.uid, job}));
  if (found) return *found;
  if (job == 0) {
    return NotFound(
        "collection \"%s\" has no stored duplicates. Find them first, and wait "
        "for that job.",
        schema.name);
  }
  ASSIGN_OR_RETURN(const JobRow row, ReadJob(db, schema, job));
  if (!row.ended) {
    return FailedPrecondition("job %d has not ended. Wait for it.", job);
  }
  return NotFound(
      "job %d of collection \"%s\" has no stored duplicates: they are kept for "
      "the newest %d jobs that found them. Find them again.",
      job, schema.name, kKeptResults);
}

absl::StatusOr<std::vector<DuplicateRow>> ListDuplicates(
    Connection& db, int64_t uid, int64_t job, const DuplicateRow& after,
    int64_t limit) {
  std::vector<DuplicateRow> rows;
  // Scalar subqueries leave a planner no choice but lookups by key, however
  // stale its statistics are after a job has filled the table.
  RETURN_IF_ERROR(db.Query(
      "SELECT cluster, id FROM duplicates d WHERE uid = $1 AND job = $2 AND "
      "(cluster, id) > ($3, $4) AND "
      "(SELECT deleted FROM items WHERE uid = $1 AND id = d.id) = 0 AND "
      "(SELECT 1 FROM duplicates e WHERE uid = $1 AND job = $2 AND "
      "cluster = d.cluster AND id <> d.id AND "
      "(SELECT deleted FROM items WHERE uid = $1 AND id = e.id) = 0 "
      "LIMIT 1) = 1 ORDER BY cluster, id LIMIT $5",
      {uid, job, after.cluster, after.id, limit}, [&](const Row& row) {
        rows.push_back({row.Int(0), std::string(row.Bytes(1))});
        return true;
      }));
  return rows;
}

absl::StatusOr<int64_t> DeleteDuplicates(Connection& db, int64_t uid,
                                         int64_t job, int64_t limit) {
  return db.Change(
      "DELETE FROM duplicates WHERE uid = $1 AND job = $2 AND (cluster, id) IN "
      "(SELECT cluster, id FROM duplicates WHERE uid = $1 AND job = $2 "
      "ORDER BY cluster, id LIMIT $3)",
      {uid, job, limit});
}

absl::Status EraseDuplicates(Connection& db, int64_t uid,
                             std::span<const std::string> ids) {
  ASSIGN_OR_RETURN(
      const std::optional<int64_t> any,
      db.QueryInt("SELECT 1 FROM duplicate_results WHERE uid = $1 LIMIT 1",
                  {uid}));
  if (!any) return absl::OkStatus();
  // The sum keeps a planner from scanning the collection's rows for each id.
  return db
      .ChangeMany("DELETE FROM duplicates WHERE id = $2 AND uid + 0 = $1",
                  ids.size(),
                  [&](size_t i, std::vector<Parameter>& parameters) {
                    parameters = {uid, ids[i]};
                  })
      .status();
}

absl::StatusOr<bool> HasAbandonedDuplicates(Connection& db) {
  ASSIGN_OR_RETURN(const std::optional<Result> result, FindAbandoned(db));
  return result.has_value();
}

absl::StatusOr<int64_t> PurgeAbandonedDuplicates(Connection& db,
                                                 int64_t limit) {
  ASSIGN_OR_RETURN(const std::optional<Result> result, FindAbandoned(db));
  if (!result) return 0;
  ASSIGN_OR_RETURN(const int64_t deleted,
                   DeleteDuplicates(db, result->uid, result->job, limit));
  if (deleted > 0) return deleted;
  return db.Change("DELETE FROM duplicate_results WHERE uid = $1 AND job = $2",
                   {result->uid, result->job});
}

}  // namespace nearbound::store
