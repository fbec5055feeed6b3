#include "server/store/schema.h"

#include <limits>

#include "base/status.h"
#include "server/runtime/log.h"
#include "server/store/fields.h"
#include "server/store/jobs.h"
#include "server/store/records.h"
#include "server/store/void_judgements.h"

namespace nearbound::store {
namespace {

// A released migration never changes; append a new one. Times are milliseconds
// since 1970, vectors are little-endian float32, and a column marked with a
// message's name holds its encoding.
constexpr std::string_view kMigrations[] = {R"(
CREATE TABLE meta (format BIGINT NOT NULL, last_uid BIGINT NOT NULL);
INSERT INTO meta VALUES (0, 0);

-- Without a name, a collection is being restored or has been deleted. Its rows
-- are swept away after expire_time.
CREATE TABLE collections (
  uid BIGINT PRIMARY KEY,
  name BLOB UNIQUE,
  expire_time BIGINT NOT NULL DEFAULT 0,
  dimension BIGINT NOT NULL,
  metric BIGINT NOT NULL,
  create_time BIGINT NOT NULL,
  version BIGINT NOT NULL DEFAULT 0,
  stamp BIGINT NOT NULL DEFAULT 0,
  horizon BIGINT NOT NULL DEFAULT 0,
  auto_training BLOB,  -- AutoTraining
  auto_training_paused BIGINT NOT NULL DEFAULT 0,
  activation BIGINT NOT NULL DEFAULT 0,
  live_model BIGINT NOT NULL DEFAULT 0,
  live_hash BIGINT NOT NULL DEFAULT 0,
  live_trained_items BIGINT NOT NULL DEFAULT 0,
  previous_model BIGINT NOT NULL DEFAULT 0,
  previous_hash BIGINT NOT NULL DEFAULT 0,
  next_model BIGINT NOT NULL DEFAULT 0,
  last_job BIGINT NOT NULL DEFAULT 0,
  judgements BIGINT NOT NULL DEFAULT 0,
  new_judgements BIGINT NOT NULL DEFAULT 0);

CREATE TABLE versions (
  uid BIGINT NOT NULL,
  version BIGINT NOT NULL,
  stamp BIGINT NOT NULL,
  create_time BIGINT NOT NULL,
  PRIMARY KEY (uid, version));

CREATE TABLE requests (
  id BLOB PRIMARY KEY,
  create_time BIGINT NOT NULL,
  reply BLOB);
CREATE INDEX requests_by_time ON requests (create_time);

-- A deleted item stays, without its vector, until the horizon passes it.
CREATE TABLE items (
  uid BIGINT NOT NULL,
  id BLOB NOT NULL,
  version BIGINT NOT NULL,
  place BIGINT NOT NULL,
  deleted BIGINT NOT NULL,
  vector_hash BIGINT NOT NULL,
  metadata BLOB NOT NULL,  -- Item, with only its metadata
  vector BLOB NOT NULL,
  PRIMARY KEY (uid, id)) /* wide rows */;
CREATE INDEX items_by_version ON items (uid, version, place);
CREATE INDEX tombstones ON items (uid, version) WHERE deleted = 1;

-- End a is the anchor. An end with an empty id is a row of query_vectors.
CREATE TABLE judgements (
  uid BIGINT NOT NULL,
  id BIGINT NOT NULL,
  verdict BIGINT NOT NULL,
  source BIGINT NOT NULL,
  model BIGINT NOT NULL,
  version BIGINT NOT NULL,
  a_id BLOB NOT NULL, a_hash BIGINT NOT NULL,
  b_id BLOB NOT NULL, b_hash BIGINT NOT NULL,
  c_id BLOB NOT NULL, c_hash BIGINT NOT NULL,
  PRIMARY KEY (uid, id));
CREATE INDEX judgements_by_version ON judgements (uid, version, id);

CREATE TABLE query_vectors (
  uid BIGINT NOT NULL,
  hash BIGINT NOT NULL,
  uses BIGINT NOT NULL,
  vector BLOB NOT NULL,
  PRIMARY KEY (uid, hash)) /* wide rows */;

CREATE TABLE models (
  uid BIGINT NOT NULL,
  version BIGINT NOT NULL,
  hash BIGINT NOT NULL,
  description BLOB NOT NULL,  -- Model
  file BLOB NOT NULL,
  PRIMARY KEY (uid, version));

CREATE TABLE jobs (
  uid BIGINT NOT NULL,
  id BIGINT NOT NULL,
  ended BIGINT NOT NULL,
  fence BIGINT NOT NULL,
  lease_end BIGINT NOT NULL,
  request BLOB NOT NULL,  -- TrainRequest
  status BLOB NOT NULL,  -- Job
  PRIMARY KEY (uid, id));
CREATE INDEX unfinished_jobs ON jobs (uid, id) WHERE ended = 0;

-- Used only where servers share the database.
CREATE TABLE graphs (
  uid BIGINT NOT NULL,
  model_hash BIGINT NOT NULL,
  part BIGINT NOT NULL,
  create_time BIGINT NOT NULL,
  data BLOB NOT NULL,
  PRIMARY KEY (uid, model_hash, part));
)",
                                            R"(
-- Each is a Collection, with only that member.
ALTER TABLE collections ADD COLUMN fields BLOB;
ALTER TABLE collections ADD COLUMN vector_columns BLOB;
ALTER TABLE collections ADD COLUMN last_update BIGINT NOT NULL DEFAULT 0;

-- A server of format 1 that still runs would miss updates and new fields. This
-- makes its reads and writes fail instead.
ALTER TABLE collections RENAME COLUMN live_trained_items TO trained_items;

-- Overrules an item's metadata without rewriting its vector, until the horizon
-- passes it and it is folded into the item.
CREATE TABLE updates (
  uid BIGINT NOT NULL,
  id BLOB NOT NULL,
  version BIGINT NOT NULL,
  place BIGINT NOT NULL,
  metadata BLOB NOT NULL,  -- As in items
  PRIMARY KEY (uid, id));

-- These conditions always hold, but only reads by version state them. So no
-- lookup by id can go by these indexes, as PostgreSQL would have it do after
-- analysing an empty table.
CREATE INDEX updates_by_version ON updates (uid, version, place) WHERE place >= 0;
DROP INDEX items_by_version;
CREATE INDEX items_by_version ON items (uid, version, place) WHERE place <> -1;
DROP INDEX judgements_by_version;
CREATE INDEX judgements_by_version ON judgements (uid, version, id) WHERE verdict >= 0;

CREATE TABLE aliases (
  name BLOB PRIMARY KEY,
  uid BIGINT NOT NULL,
  collection_uid BIGINT NOT NULL);

ALTER TABLE collections ADD COLUMN last_item_write BIGINT NOT NULL DEFAULT 0;
ALTER TABLE collections ADD COLUMN void_judgements BIGINT NOT NULL DEFAULT 0;
ALTER TABLE collections ADD COLUMN feedback BIGINT NOT NULL DEFAULT 0;
ALTER TABLE collections ADD COLUMN last_feedback BIGINT NOT NULL DEFAULT 0;
ALTER TABLE collections ADD COLUMN live_score BIGINT NOT NULL DEFAULT 0;
ALTER TABLE collections ADD COLUMN running_trial BIGINT NOT NULL DEFAULT 0;
ALTER TABLE collections ADD COLUMN trial_model BIGINT NOT NULL DEFAULT 0;
ALTER TABLE collections ADD COLUMN trial BLOB;  -- ModelTrial

ALTER TABLE judgements ADD COLUMN judge BLOB;
ALTER TABLE judgements ADD COLUMN create_time BIGINT NOT NULL DEFAULT 0;
ALTER TABLE judgements ADD COLUMN void_ends BIGINT NOT NULL DEFAULT 0;
CREATE INDEX judgements_by_a ON judgements (a_id, a_hash);
CREATE INDEX judgements_by_b ON judgements (b_id, b_hash);
CREATE INDEX judgements_by_c ON judgements (c_id, c_hash) WHERE verdict = 2;

CREATE TABLE feedback (
  uid BIGINT NOT NULL,
  number BIGINT NOT NULL,
  nonce BIGINT NOT NULL,
  record BLOB NOT NULL,  -- Feedback
  PRIMARY KEY (uid, number)) /* wide rows */;
CREATE INDEX feedback_by_nonce ON feedback (nonce) WHERE nonce <> 0;

CREATE TABLE duplicate_results (
  uid BIGINT NOT NULL,
  job BIGINT NOT NULL,
  published BIGINT NOT NULL,
  PRIMARY KEY (uid, job));

CREATE TABLE duplicates (
  uid BIGINT NOT NULL,
  job BIGINT NOT NULL,
  cluster BIGINT NOT NULL,
  id BLOB NOT NULL,
  PRIMARY KEY (uid, job, cluster, id));
CREATE INDEX duplicates_by_id ON duplicates (id);

ALTER TABLE collections ADD COLUMN text_settings BLOB;  -- TextSettings
ALTER TABLE collections ADD COLUMN last_withdrawal BIGINT NOT NULL DEFAULT 0;
ALTER TABLE collections ADD COLUMN copy_job BIGINT NOT NULL DEFAULT 0;
ALTER TABLE collections ADD COLUMN fence_end BIGINT NOT NULL DEFAULT 0;

-- With a text, the hash is that of the text and the checksum that of the vector.
ALTER TABLE query_vectors ADD COLUMN query_text BLOB;
ALTER TABLE query_vectors ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;
)"};

// Format 1 did not remember fields, nor which judgements are void.
absl::Status FillInFormat2(Connection& db) {
  ASSIGN_OR_RETURN(
      std::vector<Head> heads,
      ListCollections(db, "", std::numeric_limits<int64_t>::max()));
  for (Head& head : heads) {
    LearnedFields learned;
    v1::Item holder;
    RETURN_IF_ERROR(VisitAllMetadata(db, head.uid, [&](std::string_view bytes) {
      // Loading the collection will report damage, and must not be kept from
      // it.
      if (Decode(bytes, holder).ok()) learned.Add(holder.metadata());
    }));
    Fields fields = std::move(learned).Take();
    if (!AreAllKnown(fields)) {
      Log(Level::kWarning,
          "the collection has too many fields to remember, so filters may name "
          "any",
          {{"collection", head.name}});
    }
    RETURN_IF_ERROR(SaveFields(db, head, std::move(fields)));
    RETURN_IF_ERROR(MarkVoidJudgements(db, head));
  }
  return absl::OkStatus();
}

// 0 for an empty store. FailedPrecondition if it is later than `latest`.
absl::StatusOr<int64_t> ReadFormat(Connection& db, int64_t latest) {
  ASSIGN_OR_RETURN(const bool exists, db.HasSchema());
  if (!exists) return 0;
  ASSIGN_OR_RETURN(const auto stored,
                   db.QueryInt("SELECT format FROM meta", {}));
  const int64_t format = stored.value_or(0);
  if (format < 1) {
    return absl::DataLossError("the store's meta table names no format");
  }
  if (format <= latest) return format;
  return FailedPrecondition(
      "the store has format %d, but this release reads formats up to %d; it "
      "was left untouched. Upgrade Nearbound.",
      format, latest);
}

}  // namespace

std::span<const std::string_view> Migrations() { return kMigrations; }

absl::Status Migrate(Connection& db,
                     std::span<const std::string_view> migrations) {
  const int64_t latest = std::ssize(migrations);
  RETURN_IF_ERROR(db.LockSchema());
  ASSIGN_OR_RETURN(const int64_t format, ReadFormat(db, latest));
  if (format == latest) return absl::OkStatus();
  for (const std::string_view migration : migrations.subspan(format)) {
    RETURN_IF_ERROR(db.Define(migration));
  }
  if (format == 1) RETURN_IF_ERROR(FillInFormat2(db));
  return db.Execute("UPDATE meta SET format = $1", {latest});
}

absl::Status Prepare(Store& store) {
  const int64_t latest = std::ssize(Migrations());
  ASSIGN_OR_RETURN(const int64_t format, store.Get(ReadFormat, latest));
  if (format < latest) {
    RETURN_IF_ERROR(
        store.Write([](Connection& db) { return Migrate(db, Migrations()); }));
  }
  // On a full disk this fails, and the leases run out by themselves.
  if (!store.database().shared()) store.Write(ExpireLeases).IgnoreError();
  return absl::OkStatus();
}

}  // namespace nearbound::store
