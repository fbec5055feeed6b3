// The collections, and the version counter that orders each one's writes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.h"
#include "metric/model.h"
#include "server/store/connection.h"

namespace nearbound::store {

// As v1::TextSettings.
struct TextSchema {
  std::string field;
  std::string language;
  std::string embedder;
  std::string query_prefix;
  std::string passage_prefix;
  std::vector<float> fingerprint;
};

// What never changes about a collection.
struct Schema {
  bool embeds() const { return text != nullptr && !text->embedder.empty(); }

  int64_t uid = 0;  // Greater than that of every earlier collection.
  std::string name;
  int64_t dimension = 0;
  BaseMetric metric = BaseMetric::kEuclidean;
  int64_t create_time = 0;
  std::shared_ptr<const TextSchema> text;  // Null without a text field.
};

// A collection as of its latest write.
struct Head : Schema {
  int64_t version = 0;
  // Random, so that a version written again after the database was restored to
  // an earlier point is not mistaken for the one that was lost.
  int64_t stamp = 0;
  int64_t horizon =
      0;  // The newest version with a forgotten deletion or update.

  std::string auto_training;  // An encoded v1::AutoTraining.
  int64_t auto_training_paused = 0;

  int64_t activation = 0;  // Counts changes of the live model.
  int64_t live_model = 0;
  int64_t live_hash = 0;
  int64_t live_trained_items = 0;
  int64_t previous_model = 0;
  int64_t previous_hash = 0;
  int64_t next_model = 0;

  int64_t last_job = 0;
  int64_t judgements = 0;
  int64_t new_judgements = 0;

  int64_t last_update = 0;  // The newest version that updated an item.
  std::shared_ptr<const Fields> fields = std::make_shared<Fields>();
  std::string vector_columns;  // An encoded v1::Collection with only those.

  int64_t last_item_write = 0;  // The newest version that changed any item.
  int64_t void_judgements = 0;
  int64_t feedback = 0;       // The rows in its log,
  int64_t last_feedback = 0;  // and the number of the newest.
  int64_t live_score = 0;     // In millionths, on held-out data; or 0.
  int64_t running_trial = 0;  // The version that started it; or 0.
  int64_t trial_model = 0;    // The candidate of that trial, or of the last.
  std::string trial;          // An encoded v1::ModelTrial.

  int64_t last_withdrawal = 0;  // The newest version that deleted a judgement.
  int64_t copy_job = 0;  // The job that fills it from another, or did; or 0.
  int64_t fence_end =
      0;  // Until when its writes must wait; 0 if they never had to.
};

absl::Status NoSuchCollection(std::string_view name);

// These fail with NoSuchCollection. A Schema finds only the very collection
// that it describes, not a later one of that name.
absl::StatusOr<Head> FindCollection(Connection& db, std::string_view name);
absl::StatusOr<Head> ReadHead(Connection& db, const Schema& schema);

// Those with names after `after`, in order.
absl::StatusOr<std::vector<Head>> ListCollections(Connection& db,
                                                  std::string_view after,
                                                  int64_t limit);

using HeadChange = absl::FunctionRef<absl::Status(Head&)>;

// The writes to collections in one transaction. Each has a version of its own,
// but only a collection's last is saved, since no reader can see the others.
class VersionBatch {
 public:
  // Locks the collection against other writers, takes its next version, and
  // runs `change` on its head. If `uid` is not 0, the collection must have it.
  // After an error, roll back, and go on from a copy made before the call.
  absl::StatusOr<Head> Write(Connection& db, std::string_view name, int64_t uid,
                             HeadChange change);

  // Saves what the changes did to the heads. Call it last.
  absl::Status Save(Connection& db) const;

 private:
  std::vector<Head> heads_;
};

// A batch of one write.
absl::StatusOr<Head> WriteVersion(Connection& db, std::string_view name,
                                  int64_t uid, HeadChange change);

// Part of a write. They are saved apart from the head, as they seldom change.
absl::Status SaveFields(Connection& db, Head& head, Fields fields);
absl::Status SaveVectorColumns(Connection& db, Head& head, std::string encoded);

// Part of a write.
absl::Status RaiseFence(Connection& db, Head& head, int64_t millis);
// False unless the fence that `head` has still stood. Locks the collection.
absl::StatusOr<bool> LiftFence(Connection& db, const Head& head);

// Whether `version` is remembered and has `stamp`.
absl::StatusOr<bool> HasVersion(Connection& db, int64_t uid, int64_t version,
                                int64_t stamp);

// A collection begins as a draft, which nobody can find. It may be filled over
// many transactions, each of which must first keep it alive; an abandoned one
// is swept away. Publishing fails with AlreadyExists if the name is taken.
absl::StatusOr<Head> DraftCollection(Connection& db, Schema schema);
absl::Status KeepDraft(Connection& db, int64_t uid);
absl::Status PublishCollection(Connection& db, Head& head);

// Of collections and aliases, and of collections alone.
absl::Status CheckNameIsFree(Connection& db, std::string_view name);
absl::Status CheckNoCollectionHas(Connection& db, std::string_view name);

// Greater than every earlier one. Until the commit, rivals for a name wait.
absl::StatusOr<int64_t> NewUid(Connection& db);

// Hides a collection at once, and leaves its rows to the sweep.
absl::Status DropCollection(Connection& db, int64_t uid);
// The same for a draft. It does nothing if that has been published.
absl::Status DropDraft(Connection& db, int64_t uid);

}  // namespace nearbound::store
