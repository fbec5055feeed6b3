#include "server/store/collections.h"

#include <algorithm>
#include <random>

#include "base/status.h"
#include "server/store/aliases.h"
#include "server/store/fields.h"
#include "server/store/records.h"
#include "server/store/text.h"

namespace nearbound::store {
namespace {

static_assert(static_cast<int>(BaseMetric::kCosine) == 1 &&
                  static_cast<int>(BaseMetric::kDot) == 2,
              "the numbers are stored");

constexpr int64_t kDraftLifeMillis = 10 * 60 * 1000;

#define HEAD_COLUMNS                                                          \
  " uid, name, dimension, metric, create_time, version, stamp, horizon, "     \
  "auto_training, auto_training_paused, activation, live_model, live_hash, "  \
  "trained_items, previous_model, previous_hash, next_model, last_job, "      \
  "judgements, new_judgements, last_update, fields, vector_columns, "         \
  "last_item_write, void_judgements, feedback, last_feedback, live_score, "   \
  "running_trial, trial_model, trial, last_withdrawal, copy_job, fence_end, " \
  "text_settings "

absl::StatusOr<std::vector<Head>> QueryHeads(Connection& db, const char* sql,
                                             Parameters parameters) {
  std::vector<Head> heads;
  v1::Collection holder;
  v1::TextSettings text;
  absl::Status decoded;
  RETURN_IF_ERROR(db.Query(sql, parameters, [&](const Row& row) {
    decoded.Update(Decode(row.Bytes(21), holder));
    decoded.Update(Decode(row.Bytes(34), text));
    auto fields = std::make_shared<Fields>();
    AddFields(holder.fields(), *fields);
    heads.push_back(
        {{row.Int(0), std::string(row.Bytes(1)), row.Int(2),
          static_cast<BaseMetric>(row.Int(3)), row.Int(4), FromProto(text)},
         row.Int(5),
         row.Int(6),
         row.Int(7),
         std::string(row.Bytes(8)),
         row.Int(9),
         row.Int(10),
         row.Int(11),
         row.Int(12),
         row.Int(13),
         row.Int(14),
         row.Int(15),
         row.Int(16),
         row.Int(17),
         row.Int(18),
         row.Int(19),
         row.Int(20),
         std::move(fields),
         std::string(row.Bytes(22)),
         row.Int(23),
         row.Int(24),
         row.Int(25),
         row.Int(26),
         row.Int(27),
         row.Int(28),
         row.Int(29),
         std::string(row.Bytes(30)),
         row.Int(31),
         row.Int(32),
         row.Int(33)});
    return true;
  }));
  RETURN_IF_ERROR(decoded);
  return heads;
}

absl::StatusOr<Head> QueryHead(Connection& db, const char* sql,
                               std::string_view name, int64_t uid) {
  ASSIGN_OR_RETURN(std::vector<Head> heads, QueryHeads(db, sql, {name}));
  if (heads.empty() || (uid != 0 && heads[0].uid != uid)) {
    return NoSuchCollection(name);
  }
  return std::move(heads[0]);
}

constexpr char kSelectHead[] =
    "SELECT" HEAD_COLUMNS "FROM collections WHERE name = $1";

int64_t NewStamp() {
  thread_local std::random_device random;
  return std::uniform_int_distribution<int64_t>()(random);
}

absl::Status SaveVersion(Connection& db, const Head& head) {
  db.Announce(head.name);
  ASSIGN_OR_RETURN(const int64_t now, db.Now());
  RETURN_IF_ERROR(db.Execute("INSERT INTO versions VALUES ($1, $2, $3, $4)",
                             {head.uid, head.version, head.stamp, now}));
  return db.Execute(
      "UPDATE collections SET version = $2, stamp = $3, auto_training = $4, "
      "auto_training_paused = $5, activation = $6, live_model = $7, "
      "live_hash = $8, trained_items = $9, previous_model = $10, "
      "previous_hash = $11, next_model = $12, last_job = $13, "
      "judgements = $14, new_judgements = $15, last_update = $16, "
      "last_item_write = $17, void_judgements = $18, feedback = $19, "
      "last_feedback = $20, live_score = $21, running_trial = $22, "
      "trial_model = $23, trial = $24, last_withdrawal = $25, copy_job = $26 "
      "WHERE uid = $1",
      {head.uid,
       head.version,
       head.stamp,
       head.auto_training,
       head.auto_training_paused,
       head.activation,
       head.live_model,
       head.live_hash,
       head.live_trained_items,
       head.previous_model,
       head.previous_hash,
       head.next_model,
       head.last_job,
       head.judgements,
       head.new_judgements,
       head.last_update,
       head.last_item_write,
       head.void_judgements,
       head.feedback,
       head.last_feedback,
       head.live_score,
       head.running_trial,
       head.trial_model,
       head.trial,
       head.last_withdrawal,
       head.copy_job});
}

}  // namespace

absl::Status NoSuchCollection(std::string_view name) {
  if (name.empty()) return InvalidArgument("the request names no collection");
  return NotFound(
      "there is no collection \"%.200s\". Create it, or list the collections "
      "to see their names.",
      name);
}

absl::StatusOr<Head> FindCollection(Connection& db, std::string_view name) {
  return QueryHead(db, kSelectHead, name, 0);
}

absl::StatusOr<Head> ReadHead(Connection& db, const Schema& schema) {
  return QueryHead(db, kSelectHead, schema.name, schema.uid);
}

absl::StatusOr<std::vector<Head>> ListCollections(Connection& db,
                                                  std::string_view after,
                                                  int64_t limit) {
  return QueryHeads(db,
                    "SELECT" HEAD_COLUMNS
                    "FROM collections WHERE name > $1 ORDER BY name LIMIT $2",
                    {after, limit});
}

absl::StatusOr<Head> VersionBatch::Write(Connection& db, std::string_view name,
                                         int64_t uid, HeadChange change) {
  auto head = std::ranges::find(heads_, name, &Head::name);
  if (head == heads_.end()) {
    // The row's lock lasts until the commit, so versions commit in order.
    ASSIGN_OR_RETURN(Head locked,
                     QueryHead(db,
                               "UPDATE collections SET version = version "
                               "WHERE name = $1 RETURNING" HEAD_COLUMNS,
                               name, 0));
    locked.stamp = NewStamp();
    head = heads_.insert(head, std::move(locked));
  }
  if (uid != 0 && head->uid != uid) return NoSuchCollection(name);
  ++head->version;
  RETURN_IF_ERROR(change(*head));
  return *head;
}

absl::Status VersionBatch::Save(Connection& db) const {
  for (const Head& head : heads_) RETURN_IF_ERROR(SaveVersion(db, head));
  return absl::OkStatus();
}

absl::StatusOr<Head> WriteVersion(Connection& db, std::string_view name,
                                  int64_t uid, HeadChange change) {
  VersionBatch batch;
  ASSIGN_OR_RETURN(Head head, batch.Write(db, name, uid, change));
  RETURN_IF_ERROR(batch.Save(db));
  return head;
}

absl::Status SaveFields(Connection& db, Head& head, Fields fields) {
  if (fields == *head.fields) return absl::OkStatus();
  v1::Collection holder;
  DescribeFields(fields, *holder.mutable_fields());
  head.fields = std::make_shared<Fields>(std::move(fields));
  return db.Execute("UPDATE collections SET fields = $2 WHERE uid = $1",
                    {head.uid, holder.SerializeAsString()});
}

absl::Status SaveVectorColumns(Connection& db, Head& head,
                               std::string encoded) {
  head.vector_columns = std::move(encoded);
  return db.Execute("UPDATE collections SET vector_columns = $2 WHERE uid = $1",
                    {head.uid, head.vector_columns});
}

absl::Status RaiseFence(Connection& db, Head& head, int64_t millis) {
  ASSIGN_OR_RETURN(const int64_t now, db.Now());
  head.fence_end = std::max(now + millis, head.fence_end + 1);
  return db.Execute("UPDATE collections SET fence_end = $2 WHERE uid = $1",
                    {head.uid, head.fence_end});
}

absl::StatusOr<bool> LiftFence(Connection& db, const Head& head) {
  ASSIGN_OR_RETURN(const int64_t lifted,
                   db.Change("UPDATE collections SET fence_end = 1 WHERE uid = "
                             "$1 AND fence_end = $2",
                             {head.uid, head.fence_end}));
  ASSIGN_OR_RETURN(const int64_t now, db.Now());
  return lifted == 1 && now < head.fence_end;
}

absl::StatusOr<bool> HasVersion(Connection& db, int64_t uid, int64_t version,
                                int64_t stamp) {
  ASSIGN_OR_RETURN(
      const auto stored,
      db.QueryInt("SELECT stamp FROM versions WHERE uid = $1 AND version = $2",
                  {uid, version}));
  return stored == stamp;
}

absl::StatusOr<int64_t> NewUid(Connection& db) {
  ASSIGN_OR_RETURN(const int64_t now, db.Now());
  // The clock keeps uids unique even if the database is restored to an earlier
  // point, and the counter even if the clock is set back.
  ASSIGN_OR_RETURN(const auto uid,
                   db.QueryInt("UPDATE meta SET last_uid = CASE WHEN last_uid "
                               "< $1 THEN $1 ELSE last_uid + 1 END "
                               "RETURNING last_uid",
                               {now * 1000}));
  return uid.value_or(0);
}

absl::StatusOr<Head> DraftCollection(Connection& db, Schema schema) {
  ASSIGN_OR_RETURN(schema.create_time, db.Now());
  ASSIGN_OR_RETURN(schema.uid, NewUid(db));
  RETURN_IF_ERROR(db.Execute(
      "INSERT INTO collections (uid, dimension, metric, create_time, "
      "expire_time, text_settings) VALUES ($1, $2, $3, $4, $5, $6)",
      {schema.uid, schema.dimension, static_cast<int64_t>(schema.metric),
       schema.create_time, schema.create_time + kDraftLifeMillis,
       schema.text ? ToProto(*schema.text).SerializeAsString() : ""}));
  return Head{std::move(schema)};
}

absl::Status KeepDraft(Connection& db, int64_t uid) {
  ASSIGN_OR_RETURN(const int64_t now, db.Now());
  ASSIGN_OR_RETURN(const int64_t kept,
                   db.Change("UPDATE collections SET expire_time = $2 "
                             "WHERE uid = $1 AND expire_time > $3",
                             {uid, now + kDraftLifeMillis, now}));
  if (kept == 1) return absl::OkStatus();
  return absl::AbortedError(
      "the restore stalled for 10 minutes and was dropped. Start it again.");
}

absl::Status CheckNameIsFree(Connection& db, std::string_view name) {
  ASSIGN_OR_RETURN(const std::optional<Alias> alias, FindAlias(db, name));
  if (!alias) return CheckNoCollectionHas(db, name);
  return Error(absl::StatusCode::kAlreadyExists,
               "\"%s\" is an alias. Choose another name, or delete the alias "
               "first.",
               name);
}

absl::Status CheckNoCollectionHas(Connection& db, std::string_view name) {
  const absl::Status found = FindCollection(db, name).status();
  if (!found.ok()) return absl::IsNotFound(found) ? absl::OkStatus() : found;
  return Error(absl::StatusCode::kAlreadyExists,
               "collection \"%s\" exists already. Choose another name, or "
               "delete it first.",
               name);
}

absl::Status PublishCollection(Connection& db, Head& head) {
  // Locking the one row of meta makes rivals for a name take turns.
  RETURN_IF_ERROR(db.Execute("UPDATE meta SET last_uid = last_uid", {}));
  RETURN_IF_ERROR(CheckNameIsFree(db, head.name));
  RETURN_IF_ERROR(db.Execute("UPDATE collections SET name = $2 WHERE uid = $1",
                             {head.uid, head.name}));
  ++head.version;
  head.stamp = NewStamp();
  return SaveVersion(db, head);
}

absl::Status DropCollection(Connection& db, int64_t uid) {
  return db.Execute(
      "UPDATE collections SET name = NULL, expire_time = 0 WHERE uid = $1",
      {uid});
}

absl::Status DropDraft(Connection& db, int64_t uid) {
  return db.Execute(
      "UPDATE collections SET expire_time = 0 WHERE uid = $1 AND name IS NULL",
      {uid});
}

}  // namespace nearbound::store
