#include "server/store/items.h"

#include <algorithm>

#include "base/hash.h"
#include "base/status.h"

namespace nearbound::store {
namespace {

constexpr int64_t kChunkBytes = 8 << 20;
constexpr int64_t kTypicalMetadataBytes = 256;

}  // namespace

int64_t HashVector(std::string_view vector) {
  return static_cast<int64_t>(StableHash(vector));
}

absl::Status WriteItems(Connection& db, const Head& head,
                        std::span<const ItemRow> rows) {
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
                     static_cast<int64_t>(i),
                     int64_t{row.deleted()},
                     HashVector(row.vector),
                     row.metadata,
                     row.vector};
          })
      .status();
}

absl::Status ReadItems(Connection& db, int64_t uid,
                       std::span<const std::string_view> ids, Vectors vectors,
                       absl::FunctionRef<void(size_t, const ItemRow&)> visit) {
  return db
      .Run(
          vectors == Vectors::kInclude
              ? "SELECT vector, metadata, vector_hash, version FROM items "
                "WHERE uid = $1 AND id = $2 AND deleted = 0"
              : "SELECT NULL, metadata, vector_hash, version FROM items "
                "WHERE uid = $1 AND id = $2 AND deleted = 0",
          ids.size(),
          [&](size_t i, auto& bound) {
            bound = {uid, ids[i]};
          },
          [&](size_t i, const Row& row) {
            visit(i,
                  {ids[i], row.Bytes(0), row.Bytes(1), row.Int(2), row.Int(3)});
            return true;
          })
      .status();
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

absl::StatusOr<int64_t> CountItems(Connection& db, int64_t uid) {
  ASSIGN_OR_RETURN(
      const auto count,
      db.QueryInt("SELECT (SELECT count(*) FROM items WHERE uid = $1) - "
                  "(SELECT count(*) FROM items WHERE uid = $1 AND deleted = 1)",
                  {uid}));
  return count.value_or(0);
}

absl::Status ItemCursor::Next(Connection& db,
                              absl::FunctionRef<void(const ItemRow&)> visit) {
  ASSIGN_OR_RETURN(Head head, ReadHead(db, head_));
  if (head.version == head_.version && head.stamp == head_.stamp) {
    if (whole_) return absl::OkStatus();
  } else {
    ASSIGN_OR_RETURN(const bool same_history,
                     HasVersion(db, head.uid, head_.version, head_.stamp));
    if (!same_history) {
      return Error(absl::StatusCode::kAborted,
                   "the store no longer has version %d of collection \"%s\": "
                   "it is older than --retention, or the database was restored",
                   head_.version, head.name);
    }
  }
  if (head.horizon > safe_) {
    return Error(absl::StatusCode::kAborted,
                 "reading collection \"%s\" fell further behind its deletions "
                 "than --retention allows",
                 head.name);
  }

  const int64_t limit =
      kChunkBytes / (head.dimension * sizeof(float) + kTypicalMetadataBytes);
  int64_t rows = 0;
  int64_t bytes = 0;
  RETURN_IF_ERROR(db.Query(
      "SELECT id, vector, metadata, vector_hash, version, place FROM items "
      "WHERE uid = $1 AND (version, place) > ($2, $3) "
      "ORDER BY version, place LIMIT $4",
      {head.uid, version_, place_, limit}, [&](const Row& row) {
        const ItemRow item = {row.Bytes(0), row.Bytes(1), row.Bytes(2),
                              row.Int(3), row.Int(4)};
        visit(item);
        version_ = item.version;
        place_ = row.Int(5);
        ++rows;
        bytes += item.vector.size() + item.metadata.size();
        return bytes < 2 * kChunkBytes;
      }));
  whole_ = rows < limit && bytes < 2 * kChunkBytes;
  if (whole_) {
    // Past the version's last place, so that the next read seeks beyond it.
    version_ = head.version + 1;
    place_ = -1;
  }
  safe_ = std::max(safe_, version_ - 1);
  head_ = std::move(head);
  return absl::OkStatus();
}

}  // namespace nearbound::store
