// Judgements, and the inline vectors that they name.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/store/collections.h"
#include "server/store/connection.h"

namespace nearbound::store {

// A judged point: an item with the vector it had then, or an inline vector.
struct End {
  std::string id;           // Empty for an inline vector.
  int64_t vector_hash = 0;  // Of an inline vector's text, if it has one.

  // Names the point for good, whatever vector its item gets.
  uint64_t key() const;
};

// These numbers are stored.
enum class Verdict : int64_t { kDissimilar = 0, kSimilar = 1, kTriplet = 2 };

struct JudgementRow {
  // The anchor and the other; or the anchor, the nearer and the farther.
  std::array<End, 3> all_ends;
  Verdict verdict = Verdict::kDissimilar;
  int64_t source = 0;  // A v1::Judgement::Source.
  int64_t model = 0;   // The version that proposed it.
  std::string judge;
  int64_t time = 0;
  int64_t void_ends = 0;  // Bit i is set if end i is no longer what was judged.

  std::span<const End> ends() const {
    return {all_ends.data(), verdict == Verdict::kTriplet ? 3U : 2U};
  }

  // Not negative, and equal for judgements that replace each other.
  int64_t id() const;
  // The same whoever the judge is.
  int64_t question() const;

  // Of two with one question and one anchor.
  bool Contradicts(const JudgementRow& other) const;
  void TakeAnchorOf(const JudgementRow& other);
};

struct QueryVector {
  std::string vector;  // Floats.
  std::string text;    // May be empty.
};

// A text names its query under any encoder, and whatever noise that adds.
int64_t HashQuery(std::string_view vector, std::string_view text);

// Inline vectors, by HashQuery.
using QueryVectors = absl::flat_hash_map<int64_t, QueryVector>;

bool HasItsVectors(const JudgementRow& row, const QueryVectors& vectors);

struct JudgementCounts {
  int64_t added = 0;
  int64_t replaced = 0;
  int64_t reversed = 0;
};

// Of those with one id, the last wins, but a pair keeps its first anchor, so
// that it is never moved out of the held-out data. `vectors` must hold every
// inline end. Updates the counts in `head`.
absl::StatusOr<JudgementCounts> WriteJudgements(
    Connection& db, Head& head, std::span<const JudgementRow> rows,
    const QueryVectors& vectors);

// NotFound names the first id that does not exist.
absl::Status DeleteJudgements(Connection& db, Head& head,
                              std::span<const int64_t> ids);
absl::Status DeleteAllJudgements(Connection& db, Head& head);

// In the order of their ids, from the first above `after`. With `judge`, only
// that one's.
absl::StatusOr<std::vector<JudgementRow>> ListJudgements(
    Connection& db, int64_t uid, int64_t after, int64_t limit,
    std::optional<std::string_view> judge);

// Each once, in the order of their ids. An item is matched by its id alone.
absl::StatusOr<std::vector<JudgementRow>> JudgementsNaming(
    Connection& db, int64_t uid, std::span<const End> points);

// Those of one source that were written after `version`.
absl::Status VisitJudgementsSince(
    Connection& db, int64_t uid, int64_t version, int64_t source,
    absl::FunctionRef<void(const JudgementRow&)> visit);

// In the order of their writing, from the first after that `version` and `id`
// up to head.version. Moves both past them.
absl::StatusOr<std::vector<JudgementRow>> ReadNextJudgements(Connection& db,
                                                             const Head& head,
                                                             int64_t limit,
                                                             int64_t& version,
                                                             int64_t& id);

// Those of `ids` that no judgement has.
absl::StatusOr<std::vector<int64_t>> UnknownJudgements(
    Connection& db, int64_t uid, std::vector<int64_t> ids);

// Newest first.
absl::StatusOr<std::vector<JudgementRow>> NewestJudgements(Connection& db,
                                                           int64_t uid,
                                                           int64_t limit);

// Oldest first, until `visit` returns false.
absl::Status VisitJudgements(Connection& db, int64_t uid,
                             absl::FunctionRef<bool(JudgementRow)> visit);

// The inline vectors of `rows`, without those deleted since. DataLoss if one is
// damaged.
absl::StatusOr<QueryVectors> ReadQueryVectors(
    Connection& db, int64_t uid, std::span<const JudgementRow> rows);

}  // namespace nearbound::store
