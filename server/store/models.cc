#include "server/store/models.h"

#include <algorithm>

#include "base/status.h"

namespace nearbound::store {
namespace {

constexpr int64_t kKeptModels = 20;

absl::StatusOr<std::vector<ModelRow>> QueryModels(Connection& db,
                                                  const char* sql,
                                                  Parameters parameters) {
  std::vector<ModelRow> rows;
  RETURN_IF_ERROR(db.Query(sql, parameters, [&](const Row& row) {
    rows.push_back({row.Int(0), row.Int(1), std::string(row.Bytes(2)),
                    std::string(row.Bytes(3))});
    return true;
  }));
  return rows;
}

}  // namespace

absl::Status InsertModel(Connection& db, Head& head, const ModelRow& row) {
  head.next_model = std::max(head.next_model, row.version + 1);
  RETURN_IF_ERROR(
      db.Execute("INSERT INTO models VALUES ($1, $2, $3, $4, $5)",
                 {head.uid, row.version, row.hash, row.description, row.file}));
  return db.Execute(
      "DELETE FROM models WHERE uid = $1 AND version NOT IN (0, $2, $3, $5) "
      "AND "
      "version <= (SELECT version FROM models WHERE uid = $1 "
      "ORDER BY version DESC LIMIT 1 OFFSET $4)",
      {head.uid, head.live_model, head.previous_model, kKeptModels,
       head.trial_model});
}

absl::Status UpdateDescription(Connection& db, int64_t uid, int64_t version,
                               std::string_view description) {
  return db.Execute(
      "UPDATE models SET description = $3 WHERE uid = $1 AND version = $2",
      {uid, version, description});
}

absl::StatusOr<ModelRow> ReadModel(Connection& db, const Schema& schema,
                                   int64_t version, ModelFile file) {
  ASSIGN_OR_RETURN(
      std::vector<ModelRow> rows,
      QueryModels(db,
                  file == ModelFile::kInclude
                      ? "SELECT version, hash, description, file FROM models "
                        "WHERE uid = $1 AND version = $2"
                      : "SELECT version, hash, description, NULL FROM models "
                        "WHERE uid = $1 AND version = $2",
                  {schema.uid, version}));
  if (!rows.empty()) return std::move(rows[0]);
  return NotFound(
      "collection \"%s\" has no model %d. List its models to see their "
      "versions.",
      schema.name, version);
}

absl::StatusOr<std::vector<ModelRow>> ListModels(Connection& db, int64_t uid,
                                                 int64_t after, int64_t limit) {
  return QueryModels(
      db,
      "SELECT version, hash, description, NULL FROM models "
      "WHERE uid = $1 AND version > $2 ORDER BY version LIMIT $3",
      {uid, after, limit});
}

absl::Status DeleteModel(Connection& db, const Head& head, int64_t version) {
  RETURN_IF_ERROR(ReadModel(db, head, version, ModelFile::kOmit).status());
  if (version == 0 || version == head.live_model ||
      version == head.previous_model) {
    return FailedPrecondition(
        "model %d of collection \"%s\" cannot be deleted: model 0, the live "
        "model (%d) and the one before it (%d) are kept for rollback.",
        version, head.name, head.live_model, head.previous_model);
  }
  if (head.running_trial != 0 && version == head.trial_model) {
    return FailedPrecondition("model %d is on trial. Stop the trial first.",
                              version);
  }
  return db.Execute("DELETE FROM models WHERE uid = $1 AND version = $2",
                    {head.uid, version});
}

}  // namespace nearbound::store
