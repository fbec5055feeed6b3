#include "server/store/judgements.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "base/hash.h"
#include "base/status.h"
#include "server/store/items.h"

namespace nearbound::store {
namespace {

#define JUDGEMENT_COLUMNS                                               \
  " a_id, a_hash, b_id, b_hash, c_id, c_hash, verdict, source, model, " \
  "judge, create_time, void_ends "

JudgementRow ReadJudgement(const Row& row) {
  JudgementRow judgement;
  for (int i = 0; i < 3; ++i) {
    judgement.all_ends[i] = {std::string(row.Bytes(2 * i)), row.Int(2 * i + 1)};
  }
  judgement.verdict = static_cast<Verdict>(row.Int(6));
  judgement.source = row.Int(7);
  judgement.model = row.Int(8);
  judgement.judge = row.Bytes(9);
  judgement.time = row.Int(10);
  judgement.void_ends = row.Int(11);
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

auto ReadByIds(Connection& db, int64_t uid, std::span<const int64_t> ids) {
  return ForEachId(db,
                   "SELECT" JUDGEMENT_COLUMNS
                   "FROM judgements WHERE uid = $1 AND id = $2",
                   uid, ids);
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

}  // namespace

int64_t HashQuery(std::string_view vector, std::string_view text) {
  return text.empty() ? HashVector(vector)
                      : static_cast<int64_t>(StableHash(text, 2));
}

uint64_t End::key() const {
  return id.empty() ? static_cast<uint64_t>(vector_hash) : StableHash(id, 1);
}

bool JudgementRow::Contradicts(const JudgementRow& other) const {
  return verdict != other.verdict ||
         all_ends[1].key() != other.all_ends[1].key();
}

void JudgementRow::TakeAnchorOf(const JudgementRow& other) {
  if (all_ends[0].key() != other.all_ends[0].key())
    std::swap(all_ends[0], all_ends[1]);
}

int64_t JudgementRow::id() const {
  return judge.empty()
             ? question()
             : static_cast<int64_t>(StableHash(judge, question()) >> 1);
}

int64_t JudgementRow::question() const {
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

bool HasItsVectors(const JudgementRow& row, const QueryVectors& vectors) {
  return std::ranges::all_of(row.ends(), [&](const End& end) {
    return !end.id.empty() || vectors.contains(end.vector_hash);
  });
}

absl::StatusOr<JudgementCounts> WriteJudgements(
    Connection& db, Head& head, std::span<const JudgementRow> rows,
    const QueryVectors& vectors) {
  std::vector<int64_t> ids(rows.size());
  std::ranges::transform(rows, ids.begin(), &JudgementRow::id);
  ASSIGN_OR_RETURN(auto latest, ReadByIds(db, head.uid, ids));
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
    row.TakeAnchorOf(entry->second);
    head.void_judgements -= entry->second.void_ends != 0;
    ++counts.replaced;
    if (row.Contradicts(entry->second)) ++counts.reversed;
    entry->second = std::move(row);
  }

  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  auto written = db.ChangeMany(
      "INSERT INTO judgements (uid, id, version," JUDGEMENT_COLUMNS
      ") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, "
      "0) "
      "ON CONFLICT (uid, id) DO UPDATE SET version = $3, a_hash = $5, "
      "b_id = $6, b_hash = $7, c_id = $8, c_hash = $9, verdict = $10, "
      "source = $11, model = $12, create_time = $14, void_ends = 0",
      ids.size(), [&](size_t i, auto& bound) {
        const JudgementRow& row = latest.at(ids[i]);
        bound = {head.uid, ids[i], head.version};
        for (const End& end : row.all_ends) {
          bound.insert(bound.end(), {end.id, end.vector_hash});
        }
        bound.insert(bound.end(), {static_cast<int64_t>(row.verdict),
                                   row.source, row.model, row.judge, row.time});
      });
  RETURN_IF_ERROR(written.status());
  written = db.ChangeMany(
      "INSERT INTO query_vectors VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT "
      "(uid, "
      "hash) DO UPDATE SET uses = query_vectors.uses + $3",
      uses.size(), [&](size_t i, auto& bound) {
        const QueryVector& query = vectors.at(uses.hash(i));
        bound = {head.uid,     uses.hash(i), uses.count(i),
                 query.vector, query.text,   HashVector(query.vector)};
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
  for (const auto& [id, row] : deleted) {
    uses.Count(row);
    head.void_judgements -= row.void_ends != 0;
  }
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
  head.last_withdrawal = head.version;
  head.judgements -= std::ssize(deleted);
  head.new_judgements =
      std::min(head.new_judgements, head.judgements + head.feedback);
  return absl::OkStatus();
}

absl::Status DeleteAllJudgements(Connection& db, Head& head) {
  head.last_withdrawal = head.version;
  head.judgements = head.void_judgements = 0;
  head.new_judgements = std::min(head.new_judgements, head.feedback);
  RETURN_IF_ERROR(
      db.Execute("DELETE FROM judgements WHERE uid = $1", {head.uid}));
  return db.Execute("DELETE FROM query_vectors WHERE uid = $1", {head.uid});
}

absl::StatusOr<std::vector<JudgementRow>> ListJudgements(
    Connection& db, int64_t uid, int64_t after, int64_t limit,
    std::optional<std::string_view> judge) {
  return QueryJudgements(
      db,
      "SELECT" JUDGEMENT_COLUMNS
      "FROM judgements WHERE uid = $1 AND id > $2 AND "
      "($4 = 0 OR coalesce(judge, $6) = $5) ORDER BY id LIMIT $3",
      {uid, after, limit, int64_t{judge.has_value()}, judge.value_or(""), ""});
}

// The sum keeps PostgreSQL from going by an index that begins with the uid.
#define NAMING(end)                                                           \
  "SELECT" JUDGEMENT_COLUMNS "FROM judgements WHERE " end "_id = $2 AND " end \
  "_hash BETWEEN $3 AND $4 AND uid + 0 = $1"

absl::StatusOr<std::vector<JudgementRow>> JudgementsNaming(
    Connection& db, int64_t uid, std::span<const End> points) {
  std::map<int64_t, JudgementRow> by_id;
  const auto ran = db.Run(
      NAMING("a") " UNION ALL " NAMING("b") " UNION ALL " NAMING(
          "c") " AND verdict = 2",
      points.size(),
      [&](size_t i, auto& bound) {
        const auto& [id, hash] = points[i];
        bound = {uid, id, id.empty() ? hash : INT64_MIN,
                 id.empty() ? hash : INT64_MAX};
      },
      [&](size_t, const Row& row) {
        JudgementRow judgement = ReadJudgement(row);
        by_id.try_emplace(judgement.id(), std::move(judgement));
        return true;
      });
  RETURN_IF_ERROR(ran.status());
  std::vector<JudgementRow> rows;
  rows.reserve(by_id.size());
  for (auto& [id, row] : by_id) rows.push_back(std::move(row));
  return rows;
}

absl::Status VisitJudgementsSince(
    Connection& db, int64_t uid, int64_t version, int64_t source,
    absl::FunctionRef<void(const JudgementRow&)> visit) {
  return db.Query("SELECT" JUDGEMENT_COLUMNS
                  "FROM judgements WHERE uid = $1 AND verdict >= 0 AND "
                  "version > $2 AND source = $3",
                  {uid, version, source}, [&](const Row& row) {
                    visit(ReadJudgement(row));
                    return true;
                  });
}

absl::StatusOr<std::vector<JudgementRow>> ReadNextJudgements(Connection& db,
                                                             const Head& head,
                                                             int64_t limit,
                                                             int64_t& version,
                                                             int64_t& id) {
  std::vector<JudgementRow> rows;
  RETURN_IF_ERROR(db.Query("SELECT" JUDGEMENT_COLUMNS
                           ", version, id FROM judgements WHERE uid = $1 AND "
                           "verdict >= 0 AND (version, id) > ($2, $3) AND "
                           "version <= $5 ORDER BY version, id LIMIT $4",
                           {head.uid, version, id, limit, head.version},
                           [&](const Row& row) {
                             rows.push_back(ReadJudgement(row));
                             version = row.Int(12);
                             id = row.Int(13);
                             return true;
                           }));
  return rows;
}

absl::StatusOr<std::vector<int64_t>> UnknownJudgements(
    Connection& db, int64_t uid, std::vector<int64_t> ids) {
  ASSIGN_OR_RETURN(const auto known, ReadByIds(db, uid, ids));
  std::erase_if(ids, [&](int64_t id) { return known.contains(id); });
  return ids;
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
      "SELECT vector, query_text, checksum FROM query_vectors WHERE uid = $1 "
      "AND hash = $2",
      uses.size(),
      [&](size_t i, auto& bound) {
        bound = {uid, uses.hash(i)};
      },
      [&](size_t i, const Row& row) {
        const auto& [vector, text] = vectors[uses.hash(i)] = {
            std::string(row.Bytes(0)), std::string(row.Bytes(1))};
        if (HashQuery(vector, text) != uses.hash(i) ||
            (!text.empty() && HashVector(vector) != row.Int(2)))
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
