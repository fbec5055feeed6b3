#include "server/store/sweep.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <thread>

#include "server/store/collections.h"
#include "server/store/duplicates.h"

namespace nearbound::store {
namespace {

// Leaves a new graph alone while its model is about to be activated.
constexpr int64_t kGraphGraceMillis = 60'000;

constexpr int64_t kRowsPerStep = 2048;
// Emptying SQLite's log slows the next writes, which must grow it again.
constexpr int64_t kLongestLogLifeMillis = 30'000;

// Those with two versions from before $1, or with tombstones from before their
// first version, as a restore leaves them.
constexpr char kWithOldHistory[] =
    "SELECT uid FROM collections c WHERE name IS NOT NULL AND ("
    "(SELECT create_time FROM versions WHERE uid = c.uid "
    "ORDER BY version LIMIT 1 OFFSET 1) < $1 OR "
    "(SELECT min(version) FROM items WHERE uid = c.uid AND deleted = 1) <= "
    "(SELECT min(version) FROM versions WHERE uid = c.uid))";

absl::StatusOr<std::vector<int64_t>> QueryUids(Connection& db, const char* sql,
                                               int64_t time) {
  std::vector<int64_t> uids;
  RETURN_IF_ERROR(db.Query(sql, {time}, [&](const Row& row) {
    uids.push_back(row.Int(0));
    return true;
  }));
  return uids;
}

// Repeats a write, which must change at most `limit` rows, until it changes
// none. It pauses in between so that users' writes get their turn.
absl::Status Drain(
    Store& store, const Workers& workers,
    absl::FunctionRef<absl::StatusOr<int64_t>(Connection&, int64_t limit)>
        step) {
  int64_t limit = kRowsPerStep;
  while (true) {
    RETURN_IF_ERROR(workers.Check());
    int64_t changed = 0;
    absl::Status status = store.Write(
        [&](Connection& db) -> absl::Status {
          ASSIGN_OR_RETURN(changed, step(db, limit));
          return absl::OkStatus();
        },
        Access::kDelete);
    // On a full disk, each step must fit into the reserve.
    if (absl::IsResourceExhausted(status) && limit > 1) {
      limit /= 2;
      continue;
    }
    if (!status.ok() || changed == 0) return status;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// For a statement that takes `value` and the limit.
absl::Status Drain(Store& store, const Workers& workers, const char* sql,
                   int64_t value) {
  return Drain(store, workers, [&](Connection& db, int64_t limit) {
    return db.Change(sql, {value, limit});
  });
}

// Also locks out writers, who might touch the rows that are about to go.
absl::Status RaiseHorizon(Connection& db, int64_t uid, int64_t horizon) {
  return db.Execute(
      "UPDATE collections SET horizon = CASE WHEN horizon < $2 THEN $2 "
      "ELSE horizon END WHERE uid = $1",
      {uid, horizon});
}

#define OLDEST_UPDATES                                                    \
  " WHERE uid = $1 AND id IN (SELECT id FROM updates WHERE uid = $1 AND " \
  "place >= 0 AND version <= $2 ORDER BY version, place LIMIT $3)"

// Writes updates up to `version` into their items, which erases the old values.
absl::StatusOr<int64_t> FoldUpdates(Connection& db, int64_t uid,
                                    int64_t version, int64_t limit) {
  ASSIGN_OR_RETURN(
      const auto horizon,
      db.QueryInt("SELECT max(version) FROM updates "
                  "WHERE uid = $1 AND place >= 0 AND version <= $2",
                  {uid, version}));
  if (horizon.value_or(0) == 0) return 0;
  RETURN_IF_ERROR(RaiseHorizon(db, uid, *horizon));
  RETURN_IF_ERROR(
      db.Execute("UPDATE items SET metadata = (SELECT metadata FROM updates u "
                 "WHERE u.uid = $1 AND u.id = items.id)" OLDEST_UPDATES,
                 {uid, *horizon, limit}));
  return db.Change("DELETE FROM updates" OLDEST_UPDATES,
                   {uid, *horizon, limit});
}

// Those up to `version`, and with them their ids among the stored duplicates.
absl::StatusOr<int64_t> EraseTombstones(Connection& db, int64_t uid,
                                        int64_t version, int64_t limit) {
  std::vector<std::string> ids;
  RETURN_IF_ERROR(db.Query(
      "DELETE FROM items WHERE uid = $1 AND id IN (SELECT id FROM items "
      "WHERE uid = $1 AND deleted = 1 AND version <= $2 LIMIT $3) RETURNING id",
      {uid, version, limit}, [&](const Row& row) {
        ids.emplace_back(row.Bytes(0));
        return true;
      }));
  RETURN_IF_ERROR(EraseDuplicates(db, uid, ids));
  return std::ssize(ids);
}

absl::Status TrimHistory(Store& store, int64_t uid, int64_t before,
                         const Workers& workers) {
  // The last old version stays: whoever has seen only that one is up to date
  // with all that is older than the retention.
  ASSIGN_OR_RETURN(const auto last_old, store.Get([&](Connection& db) {
    return db.QueryInt(
        "SELECT version FROM versions WHERE uid = $1 AND version < coalesce("
        "(SELECT version FROM versions WHERE uid = $1 AND create_time >= $2 "
        "ORDER BY version LIMIT 1), 9223372036854775807) "
        "ORDER BY version DESC LIMIT 1",
        {uid, before});
  }));
  if (!last_old) return absl::OkStatus();
  RETURN_IF_ERROR(Drain(store, workers, [&](Connection& db, int64_t limit) {
    return FoldUpdates(db, uid, *last_old, limit);
  }));
  RETURN_IF_ERROR(Drain(
      store, workers,
      [&](Connection& db, int64_t limit) -> absl::StatusOr<int64_t> {
        ASSIGN_OR_RETURN(
            const auto horizon,
            db.QueryInt("SELECT max(version) FROM items WHERE uid = $1 AND "
                        "deleted = 1 AND version <= $2",
                        {uid, *last_old}));
        if (horizon.value_or(0) == 0) return 0;
        RETURN_IF_ERROR(RaiseHorizon(db, uid, *horizon));
        return EraseTombstones(db, uid, *horizon, limit);
      }));
  return Drain(store, workers, [&](Connection& db, int64_t limit) {
    return db.Change(
        "DELETE FROM versions WHERE uid = $1 AND version IN (SELECT version "
        "FROM versions WHERE uid = $1 AND version < $2 LIMIT $3)",
        {uid, *last_old, limit});
  });
}

absl::Status Purge(Store& store, int64_t uid, const Workers& workers) {
  // Items go in the order of writing, which is that of their pages.
  for (const char* sql :
       {"DELETE FROM jobs WHERE uid = $1 AND id IN "
        "(SELECT id FROM jobs WHERE uid = $1 LIMIT $2)",
        "DELETE FROM items WHERE uid = $1 AND id IN (SELECT id FROM items "
        "WHERE uid = $1 AND place <> -1 ORDER BY version, place LIMIT $2)",
        "DELETE FROM updates WHERE uid = $1 AND id IN "
        "(SELECT id FROM updates WHERE uid = $1 LIMIT $2)",
        "DELETE FROM judgements WHERE uid = $1 AND id IN "
        "(SELECT id FROM judgements WHERE uid = $1 LIMIT $2)",
        "DELETE FROM feedback WHERE uid = $1 AND number IN "
        "(SELECT number FROM feedback WHERE uid = $1 LIMIT $2)",
        "DELETE FROM query_vectors WHERE uid = $1 AND hash IN "
        "(SELECT hash FROM query_vectors WHERE uid = $1 LIMIT $2)",
        "DELETE FROM models WHERE uid = $1 AND version IN "
        "(SELECT version FROM models WHERE uid = $1 LIMIT $2)",
        "DELETE FROM versions WHERE uid = $1 AND version IN "
        "(SELECT version FROM versions WHERE uid = $1 LIMIT $2)",
        "DELETE FROM collections WHERE uid IN "
        "(SELECT uid FROM collections WHERE uid = $1 LIMIT $2)"}) {
    RETURN_IF_ERROR(Drain(store, workers, sql, uid));
  }
  return absl::OkStatus();
}

absl::Status RemoveUnusedGraphs(GraphCache& graphs,
                                const std::vector<Head>& heads, int64_t now) {
  ASSIGN_OR_RETURN(const std::vector<SavedGraph> saved, graphs.List());
  for (const SavedGraph& graph : saved) {
    const bool used = std::ranges::any_of(heads, [&](const Head& head) {
      return head.uid == graph.key.uid &&
             (graph.key.IsOfModel(head.live_hash) ||
              graph.key.IsOfModel(head.previous_hash) ||
              head.running_trial != 0);
    });
    if (!used && graph.save_time < now - kGraphGraceMillis) {
      RETURN_IF_ERROR(graphs.Remove(graph.key));
    }
  }
  return absl::OkStatus();
}

absl::Status DeleteUnneeded(Store& store, GraphCache& graphs,
                            int64_t retention_millis, const Workers& workers) {
  int64_t now = 0;
  std::vector<Head> heads;
  std::vector<int64_t> dropped;
  std::vector<int64_t> with_history;
  std::optional<int64_t> old_request;
  RETURN_IF_ERROR(store.Read([&](Connection& db) -> absl::Status {
    ASSIGN_OR_RETURN(now, db.Now());
    ASSIGN_OR_RETURN(
        heads, ListCollections(db, "", std::numeric_limits<int64_t>::max()));
    ASSIGN_OR_RETURN(dropped, QueryUids(db,
                                        "SELECT uid FROM collections WHERE "
                                        "name IS NULL AND expire_time < $1",
                                        now));
    ASSIGN_OR_RETURN(with_history,
                     QueryUids(db, kWithOldHistory, now - retention_millis));
    ASSIGN_OR_RETURN(
        old_request,
        db.QueryInt("SELECT 1 FROM requests WHERE create_time < $1 LIMIT 1",
                    {now - retention_millis}));
    return absl::OkStatus();
  }));
  // Graphs go first: on a full disk, removing files is what still works.
  RETURN_IF_ERROR(RemoveUnusedGraphs(graphs, heads, now));
  for (const int64_t uid : dropped) RETURN_IF_ERROR(Purge(store, uid, workers));
  ASSIGN_OR_RETURN(const bool abandoned, store.Get(HasAbandonedDuplicates));
  if (abandoned)
    RETURN_IF_ERROR(Drain(store, workers, PurgeAbandonedDuplicates));
  const int64_t before = now - retention_millis;
  for (const int64_t uid : with_history) {
    RETURN_IF_ERROR(TrimHistory(store, uid, before, workers));
  }
  if (!old_request) return absl::OkStatus();
  return Drain(store, workers,
               "DELETE FROM requests WHERE id IN (SELECT id FROM requests "
               "WHERE create_time < $1 LIMIT $2)",
               before);
}

}  // namespace

absl::Status Sweep(Store& store, GraphCache& graphs, int64_t retention_millis,
                   const Workers& workers) {
  absl::Status status =
      DeleteUnneeded(store, graphs, retention_millis, workers);
  if (store.database().shared()) return status;
  // Even after a failure, which may have been for lack of space.
  const std::chrono::milliseconds log_life(
      std::min(retention_millis / 2, kLongestLogLifeMillis));
  status.Update(Drain(store, workers, [&](Connection& db, int64_t) {
    return db.Compact(log_life);
  }));
  return status;
}

}  // namespace nearbound::store
