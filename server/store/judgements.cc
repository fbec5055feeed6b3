#include "server/store/judgements.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "base/hash.h"
#include "base/status.h"
#include "server/store/items.h"

namespace nearbound::store {
namespace {

#define JUDGEMENT_COLUMNS \
  " a_id, a_hash, b_id, b_hash, c_id, c_hash, verdict, source, model "

JudgementRow ReadJudgement(const Row& row) {
  JudgementRow judgement;
  for (int i = 0; i < 3; ++i) {
    judgement.all_ends[i] = {std::string(row.Bytes(2 * i)), row.Int(2 * i + 1)};
  }
  judgement.verdict = static_cast<Verdict>(row.Int(6));
  judgement.source = row.Int(7);
  judgement.model = row.Int(8);
  return judgement;
}

absl::StatusOr<std::vector<JudgementRow>> QueryJudgements(
    Connection& db, const char* sql, Parameters parameters) {
  std::vector<JudgementRow> rows;
  RETURN_IF_ERROR(db.Query(sql, parameters, [&](const Row& row) {
    rows.push_back(ReadJudgement(row));
    return true;
  }));
  return rows;
}

// Runs `sql` for each id, and returns the judgements that it yields.
absl::StatusOr<absl::flat_hash_map<int64_t, JudgementRow>> ForEachId(
    Connection& db, const char* sql, int64_t uid,
    std::span<const int64_t> ids) {
  absl::flat_hash_map<int64_t, JudgementRow> found;
  const auto ran = db.Run(
      sql, ids.size(),
      [&](size_t i, auto& bound) {
        bound = {uid, ids[i]};
      },
      [&](size_t i, const Row& row) {
        found[ids[i]] = ReadJudgement(row);
        return true;
      });
  RETURN_IF_ERROR(ran.status());
  return found;
}

// How many judgements name each inline vector.
class VectorUses {
 public:
  void Count(const JudgementRow& row) {
    for (const End& end : row.ends()) {
      if (!end.id.empty()) continue;
      if (counts_[end.vector_hash]++ == 0) hashes_.push_back(end.vector_hash);
    }
  }

  size_t size() const { return hashes_.size(); }
  int64_t hash(size_t i) const { return hashes_[i]; }
  int64_t count(size_t i) const { return counts_.at(hashes_[i]); }

 private:
  std::vector<int64_t> hashes_;
  absl::flat_hash_map<int64_t, int64_t> counts_;
};

bool Reverses(const JudgementRow& later, const JudgementRow& earlier) {
  return later.verdict != earlier.verdict ||
         later.all_ends[1].key() != earlier.all_ends[1].key();
}

}  // namespace

uint64_t End::key() const {
  return id.empty() ? static_cast<uint64_t>(vector_hash) : StableHash(id, 1);
}

int64_t JudgementRow::id() const {
  std::array<uint64_t, 3> keys = {};
  const size_t count = ends().size();
  for (size_t i = 0; i < count; ++i) keys[i] = all_ends[i].key();
  // The order of the last two ends is what a later judgement may change.
  if (keys[count - 2] > keys[count - 1]) {
    std::swap(keys[count - 2], keys[count - 1]);
  }
  return static_cast<int64_t>(
      StableHash(AsBytes<uint64_t>({keys.data(), count})) >> 1);
}

absl::StatusOr<JudgementCounts> WriteJudgements(
    Connection& db, Head& head, std::span<const JudgementRow> rows,
    const QueryVectors& vectors) {
  std::vector<int64_t> ids(rows.size());
  std::ranges::transform(rows, ids.begin(), &JudgementRow::id);
  ASSIGN_OR_RETURN(auto latest,
                   ForEachId(db,
                             "SELECT" JUDGEMENT_COLUMNS
                             "FROM judgements WHERE uid = $1 AND id = $2",
                             head.uid, ids));
  JudgementCounts counts;
  VectorUses uses;
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto [entry, added] = latest.try_emplace(ids[i], rows[i]);
    if (added) {
      ++counts.added;
      uses.Count(rows[i]);
      continue;
    }
    JudgementRow row = rows[i];
    if (row.all_ends[0].key() != entry->second.all_ends[0].key()) {
      std::swap(row.all_ends[0], row.all_ends[1]);
    }
    ++counts.replaced;
    if (Reverses(row, entry->second)) ++counts.reversed;
    entry->second = std::move(row);
  }

  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  auto written = db.ChangeMany(
      "INSERT INTO judgements (uid, id, version," JUDGEMENT_COLUMNS
      ") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) "
      "ON CONFLICT (uid, id) DO UPDATE SET version = $3, a_hash = $5, "
      "b_id = $6, b_hash = $7, c_id = $8, c_hash = $9, verdict = $10, "
      "source = $11, model = $12",
      ids.size(), [&](size_t i, auto& bound) {
        const JudgementRow& row = latest.at(ids[i]);
        bound = {head.uid, ids[i], head.version};
        for (const End& end : row.all_ends) {
          bound.insert(bound.end(), {end.id, end.vector_hash});
        }
        bound.insert(bound.end(), {static_cast<int64_t>(row.verdict),
                                   row.source, row.model});
      });
  RETURN_IF_ERROR(written.status());
  written = db.ChangeMany(
      "INSERT INTO query_vectors VALUES ($1, $2, $3, $4) ON CONFLICT (uid, "
      "hash) DO UPDATE SET uses = query_vectors.uses + $3",
      uses.size(), [&](size_t i, auto& bound) {
        bound = {head.uid, uses.hash(i), uses.count(i),
                 vectors.at(uses.hash(i))};
      });
  RETURN_IF_ERROR(written.status());
  head.judgements += counts.added;
  head.new_judgements += counts.added + counts.reversed;
  return counts;
}

absl::Status DeleteJudgements(Connection& db, Head& head,
                              std::span<const int64_t> ids) {
  ASSIGN_OR_RETURN(const auto deleted,
                   ForEachId(db,
                             "DELETE FROM judgements WHERE uid = $1 AND "
                             "id = $2 RETURNING" JUDGEMENT_COLUMNS,
                             head.uid, ids));
  for (const int64_t id : ids) {
    if (deleted.contains(id)) continue;
    return NotFound(
        "collection \"%s\" has no judgement %016x; nothing was deleted. List "
        "the judgements to see their ids.",
        head.name, id);
  }
  VectorUses uses;
  for (const auto& [id, row] : deleted) uses.Count(row);
  for (const char* sql :
       {"DELETE FROM query_vectors WHERE uid = $1 AND hash = $2 AND uses = $3",
        "UPDATE query_vectors SET uses = uses - $3 "
        "WHERE uid = $1 AND hash = $2"}) {
    const auto changed =
        db.ChangeMany(sql, uses.size(), [&](size_t i, auto& bound) {
          bound = {head.uid, uses.hash(i), uses.count(i)};
        });
    RETURN_IF_ERROR(changed.status());
  }
  head.judgements -= std::ssize(deleted);
  head.new_judgements = std::min(head.new_judgements, head.judgements);
  return absl::OkStatus();
}

absl::Status DeleteAllJudgements(Connection& db, Head& head) {
  head.judgements = head.new_judgements = 0;
  RETURN_IF_ERROR(
      db.Execute("DELETE FROM judgements WHERE uid = $1", {head.uid}));
  return db.Execute("DELETE FROM query_vectors WHERE uid = $1", {head.uid});
}

absl::StatusOr<std::vector<JudgementRow>> ListJudgements(Connection& db,
                                                         int64_t uid,
                                                         int64_t after,
                                                         int64_t limit) {
  return QueryJudgements(db,
                         "SELECT" JUDGEMENT_COLUMNS
                         "FROM judgements WHERE uid = $1 AND id > $2 "
                         "ORDER BY id LIMIT $3",
                         {uid, after, limit});
}

absl::StatusOr<std::vector<JudgementRow>> NewestJudgements(Connection& db,
                                                           int64_t uid,
                                                           int64_t limit) {
  return QueryJudgements(db,
                         "SELECT" JUDGEMENT_COLUMNS
                         "FROM judgements WHERE uid = $1 AND verdict >= 0 "
                         "ORDER BY version DESC, id DESC LIMIT $2",
                         {uid, limit});
}

absl::Status VisitJudgements(Connection& db, int64_t uid,
                             absl::FunctionRef<bool(JudgementRow)> visit) {
  return db.Query("SELECT" JUDGEMENT_COLUMNS
                  "FROM judgements WHERE uid = $1 AND verdict >= 0 "
                  "ORDER BY version, id",
                  {uid},
                  [&](const Row& row) { return visit(ReadJudgement(row)); });
}

absl::StatusOr<QueryVectors> ReadQueryVectors(
    Connection& db, int64_t uid, std::span<const JudgementRow> rows) {
  VectorUses uses;
  for (const JudgementRow& row : rows) uses.Count(row);
  QueryVectors vectors;
  absl::flat_hash_set<int64_t> damaged;
  const auto ran = db.Run(
      "SELECT vector FROM query_vectors WHERE uid = $1 AND hash = $2",
      uses.size(),
      [&](size_t i, auto& bound) {
        bound = {uid, uses.hash(i)};
      },
      [&](size_t i, const Row& row) {
        vectors[uses.hash(i)] = row.Bytes(0);
        if (HashVector(row.Bytes(0)) != uses.hash(i))
          damaged.insert(uses.hash(i));
        return true;
      });
  RETURN_IF_ERROR(ran.status());
  for (const JudgementRow& row : rows) {
    for (const End& end : row.ends()) {
      if (!end.id.empty() || !damaged.contains(end.vector_hash)) continue;
      return Error(absl::StatusCode::kDataLoss,
                   "a stored vector of judgement %016x is damaged: it does not "
                   "match its checksum. Delete the judgement, and check the "
                   "disk.",
                   row.id());
    }
  }
  return vectors;
}

}  // namespace nearbound::store
