#include "server/store/items.h"

#include <algorithm>

#include "base/hash.h"
#include "base/status.h"

namespace nearbound::store {
namespace {

constexpr int64_t kChunkBytes = 8 << 20;
constexpr int64_t kRowOverheadBytes = 256;

absl::Status CheckIntact(const ItemRow& row) {
  if (HashVector(row.vector) == row.vector_hash) return absl::OkStatus();
  return Error(absl::StatusCode::kDataLoss,
               "the stored vector of item \"%s\" is damaged: it does not match "
               "its checksum. Upsert the item again or delete it, and check "
               "the disk.",
               row.id);
}

}  // namespace

int64_t HashVector(std::string_view vector) {
  return static_cast<int64_t>(StableHash(vector));
}

absl::Status WriteItems(Connection& db, const Head& head,
                        std::span<const ItemRow> rows, int64_t earlier) {
  if (head.last_update > 0) {
    RETURN_IF_ERROR(
        db.ChangeMany("DELETE FROM updates WHERE uid = $1 AND id = $2",
                      rows.size(),
                      [&](size_t i, auto& bound) {
                        bound = {head.uid, rows[i].id};
                      })
            .status());
  }
  // A tombstone in the item's own place would keep its page from being freed.
  std::vector<std::string_view> deleted;
  for (const ItemRow& row : rows) {
    if (row.deleted()) deleted.push_back(row.id);
  }
  if (!deleted.empty()) {
    const auto removed =
        db.ChangeMany("DELETE FROM items WHERE uid = $1 AND id = $2",
                      deleted.size(), [&](size_t i, auto& bound) {
                        bound = {head.uid, deleted[i]};
                      });
    RETURN_IF_ERROR(removed.status());
  }
  return db
      .ChangeMany(
          "INSERT INTO items VALUES ($1, $2, $3, $4, $5, $6, $7, $8) "
          "ON CONFLICT (uid, id) DO UPDATE SET version = $3, place = $4, "
          "deleted = $5, vector_hash = $6, metadata = $7, vector = $8",
          rows.size(),
          [&](size_t i, auto& bound) {
            const ItemRow& row = rows[i];
            bound = {head.uid,
                     row.id,
                     head.version,
                     earlier + static_cast<int64_t>(i),
                     int64_t{row.deleted()},
                     HashVector(row.vector),
                     row.metadata,
                     row.vector};
          })
      .status();
}

absl::Status WriteUpdates(Connection& db, Head& head,
                          std::span<const ItemRow> rows, int64_t earlier) {
  if (rows.empty()) return absl::OkStatus();
  head.last_update = head.last_item_write = head.version;
  return db
      .ChangeMany(
          "INSERT INTO updates VALUES ($1, $2, $3, $4, $5) "
          "ON CONFLICT (uid, id) DO UPDATE SET version = $3, "
          "place = $4, metadata = $5",
          rows.size(),
          [&](size_t i, auto& bound) {
            bound = {head.uid, rows[i].id, head.version,
                     earlier + static_cast<int64_t>(i), rows[i].metadata};
          })
      .status();
}

absl::Status OverwriteMetadata(Connection& db, int64_t uid,
                               std::span<const ItemRow> rows) {
  return db
      .ChangeMany(
          "UPDATE items SET metadata = $3 "
          "WHERE uid = $1 AND id = $2 AND deleted = 0",
          rows.size(),
          [&](size_t i, auto& bound) {
            bound = {uid, rows[i].id, rows[i].metadata};
          })
      .status();
}

#define CURRENT_ITEM                                                     \
  " coalesce(u.metadata, i.metadata), vector_hash, coalesce(u.version, " \
  "i.version) "                                                          \
  "FROM items i LEFT JOIN updates u ON u.uid = $1 AND u.id = $2 "        \
  "WHERE i.uid = $1 AND i.id = $2 AND deleted = 0"

absl::Status ReadItems(Connection& db, int64_t uid,
                       std::span<const std::string_view> ids, Vectors vectors,
                       absl::FunctionRef<void(size_t, const ItemRow&)> visit) {
  absl::Status intact;
  const auto ran = db.Run(
      vectors == Vectors::kInclude ? "SELECT vector," CURRENT_ITEM
                                   : "SELECT NULL," CURRENT_ITEM,
      ids.size(),
      [&](size_t i, auto& bound) {
        bound = {uid, ids[i]};
      },
      [&](size_t i, const Row& row) {
        const ItemRow item = {ids[i], row.Bytes(0), row.Bytes(1), row.Int(2),
                              row.Int(3)};
        if (vectors == Vectors::kInclude) intact.Update(CheckIntact(item));
        if (intact.ok()) visit(i, item);
        return true;
      });
  return ran.ok() ? intact : ran.status();
}

absl::Status VisitItems(
    Store& store, int64_t uid, std::span<const std::string_view> ids,
    Vectors vectors, const Workers& workers,
    absl::FunctionRef<absl::Status(size_t, const ItemRow&)> visit) {
  constexpr size_t kIdsPerTransaction = 512;
  absl::Status visited;
  for (size_t begin = 0; begin < ids.size(); begin += kIdsPerTransaction) {
    RETURN_IF_ERROR(workers.Check());
    const auto part =
        ids.subspan(begin, std::min(kIdsPerTransaction, ids.size() - begin));
    RETURN_IF_ERROR(store.Read([&](Connection& db) {
      return ReadItems(db, uid, part, vectors,
                       [&](size_t i, const ItemRow& row) {
                         if (visited.ok()) visited = visit(begin + i, row);
                       });
    }));
    RETURN_IF_ERROR(visited);
  }
  return absl::OkStatus();
}

absl::Status VisitAllMetadata(Connection& db, int64_t uid,
                              absl::FunctionRef<void(std::string_view)> visit) {
  constexpr int64_t kPageRows = 256;
  int64_t version = 0;
  int64_t place = -1;
  for (int64_t unread = 0; unread == 0;) {
    unread = kPageRows;
    RETURN_IF_ERROR(
        db.Query("SELECT metadata, version, place FROM items WHERE uid = $1 "
                 "AND place <> -1 AND "
                 "(version, place) > ($2, $3) ORDER BY version, place LIMIT $4",
                 {uid, version, place, unread}, [&](const Row& row) {
                   --unread;
                   visit(row.Bytes(0));
                   version = row.Int(1);
                   place = row.Int(2);
                   return true;
                 }));
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> CountItems(Connection& db, int64_t uid) {
  ASSIGN_OR_RETURN(
      const auto count,
      db.QueryInt("SELECT (SELECT count(*) FROM items WHERE uid = $1) - "
                  "(SELECT count(*) FROM items WHERE uid = $1 AND deleted = 1)",
                  {uid}));
  return count.value_or(0);
}

// The rows of one call of Next.
class ItemCursor::Chunk {
 public:
  explicit Chunk(Visitor visit) : visit_(visit) {}

  bool full() const { return full_; }

  // How many rows to ask for. PostgreSQL sends them all, however early the
  // chunk fills, so a page is a small part of what was wanted so far.
  int64_t page_rows() const { return std::max<int64_t>(64, rows_ / 4); }

  // Returns whether there is room for more.
  bool Add(const ItemRow& row) {
    ++rows_;
    bytes_ += row.vector.size() + row.metadata.size() + kRowOverheadBytes;
    full_ = !visit_(row) || bytes_ >= kChunkBytes;
    return !full_;
  }

 private:
  Visitor visit_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
  bool full_ = false;
};

ItemCursor ItemCursor::Resume(const Schema& schema, int64_t version,
                              int64_t stamp) {
  ItemCursor cursor(Head{schema, version, stamp});
  cursor.live_ = cursor.deletions_;
  return cursor;
}

absl::Status ItemCursor::Next(Connection& db, Visitor visit) {
  ASSIGN_OR_RETURN(Head head, ReadHead(db, head_));
  if (whole_ && head.version == head_.version && head.stamp == head_.stamp) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(CheckHistory(db, head));
  Chunk chunk(visit);
  RETURN_IF_ERROR(ReadDeletions(db, head.version, chunk));
  RETURN_IF_ERROR(ReadUpdates(db, head, chunk));
  RETURN_IF_ERROR(ReadLiveItems(db, head.version, chunk));
  whole_ = !chunk.full();
  head_ = std::move(head);
  return absl::OkStatus();
}

absl::Status ItemCursor::CheckHistory(Connection& db, const Head& head) const {
  if (head.version != head_.version || head.stamp != head_.stamp) {
    ASSIGN_OR_RETURN(const bool same_history,
                     HasVersion(db, head.uid, head_.version, head_.stamp));
    if (!same_history) {
      return Error(absl::StatusCode::kAborted,
                   "the store no longer has version %d of collection \"%s\": "
                   "it is older than --retention, or the database was restored",
                   head_.version, head.name);
    }
  }
  if (head.horizon < std::min(deletions_.version, updates_.version))
    return absl::OkStatus();
  return Error(absl::StatusCode::kAborted,
               "reading collection \"%s\" fell further behind its changes "
               "than --retention allows",
               head.name);
}

absl::Status ItemCursor::ReadDeletions(Connection& db, int64_t version,
                                       Chunk& chunk) {
  while (!chunk.full() && deletions_.version <= version) {
    // The index of tombstones finds the version, but has no order within it.
    ASSIGN_OR_RETURN(const auto next,
                     db.QueryInt("SELECT version FROM items WHERE uid = $1 AND "
                                 "deleted = 1 AND version >= $2 "
                                 "ORDER BY version LIMIT 1",
                                 {head_.uid, deletions_.version}));
    if (next != deletions_.version) deletions_ = {next.value_or(version + 1)};
    if (!next) break;
    int64_t unread = chunk.page_rows();
    RETURN_IF_ERROR(db.Query(
        "SELECT id, place, deleted FROM items WHERE uid = $1 AND version = $2 "
        "AND place <> -1 AND place > $3 ORDER BY place LIMIT $4",
        {head_.uid, *next, deletions_.place, unread}, [&](const Row& row) {
          --unread;
          deletions_.place = row.Int(1);
          return row.Int(2) == 0 ||
                 chunk.Add({.id = row.Bytes(0), .version = *next});
        }));
    if (!chunk.full() && unread > 0) deletions_ = {*next + 1};
  }
  return absl::OkStatus();
}

absl::Status ItemCursor::ReadUpdates(Connection& db, const Head& head,
                                     Chunk& chunk) {
  while (!chunk.full() && updates_.version <= head.last_update) {
    int64_t unread = chunk.page_rows();
    RETURN_IF_ERROR(
        db.Query("SELECT id, metadata, version, place FROM updates WHERE uid = "
                 "$1 AND place >= 0 AND "
                 "(version, place) > ($2, $3) ORDER BY version, place LIMIT $4",
                 {head_.uid, updates_.version, updates_.place, unread},
                 [&](const Row& row) {
                   --unread;
                   updates_ = {row.Int(2), row.Int(3)};
                   return chunk.Add({.id = row.Bytes(0),
                                     .metadata = row.Bytes(1),
                                     .version = updates_.version,
                                     .updated = true});
                 }));
    if (!chunk.full() && unread > 0) updates_ = {head.last_update + 1};
  }
  if (updates_.version > head.last_update) updates_ = {head.version + 1};
  return absl::OkStatus();
}

absl::Status ItemCursor::ReadLiveItems(Connection& db, int64_t version,
                                       Chunk& chunk) {
  while (!chunk.full() && live_.version <= version) {
    int64_t unread = chunk.page_rows();
    absl::Status intact;
    RETURN_IF_ERROR(db.Query(
        "SELECT id, vector, coalesce((SELECT metadata FROM updates u "
        "WHERE u.uid = $1 AND u.id = items.id), metadata), vector_hash, "
        "version, place FROM items "
        "WHERE uid = $1 AND (version, place) > ($2, $3) AND deleted = 0 "
        "AND place <> -1 ORDER BY version, place LIMIT $4",
        {head_.uid, live_.version, live_.place, unread}, [&](const Row& row) {
          const ItemRow item = {row.Bytes(0), row.Bytes(1), row.Bytes(2),
                                row.Int(3), row.Int(4)};
          --unread;
          live_ = {item.version, row.Int(5)};
          intact = CheckIntact(item);
          return intact.ok() && chunk.Add(item);
        }));
    RETURN_IF_ERROR(intact);
    if (!chunk.full() && unread > 0) live_ = {version + 1};
  }
  return absl::OkStatus();
}

}  // namespace nearbound::store
