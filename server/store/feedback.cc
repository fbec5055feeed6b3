#include "server/store/feedback.h"

#include <algorithm>

#include "base/status.h"

namespace nearbound::store {
namespace {

FeedbackRow RowOf(const Row& row) {
  return {row.Int(0), row.Int(1), row.Bytes(2)};
}

}  // namespace

absl::Status AppendFeedback(Connection& db, Head& head,
                            std::span<const FeedbackRow> rows) {
  RETURN_IF_ERROR(
      db.ChangeMany("INSERT INTO feedback VALUES ($1, $2, $3, $4)", rows.size(),
                    [&](size_t i, auto& bound) {
                      bound = {head.uid,
                               head.last_feedback + 1 + static_cast<int64_t>(i),
                               rows[i].nonce, rows[i].record};
                    })
          .status());
  head.last_feedback += std::ssize(rows);
  head.feedback += std::ssize(rows);
  if (head.feedback <= kMaxFeedback) return absl::OkStatus();
  // Bounded below, as PostgreSQL would otherwise pass the dead rows each time.
  const int64_t oldest = head.last_feedback - head.feedback;
  head.feedback = kMaxFeedback;
  return db.Execute(
      "DELETE FROM feedback WHERE uid = $1 AND number > $2 AND number <= $3",
      {head.uid, oldest, head.last_feedback - kMaxFeedback});
}

absl::Status FindFeedback(
    Connection& db, int64_t uid, std::span<const int64_t> nonces,
    absl::FunctionRef<void(size_t, const FeedbackRow&)> visit) {
  // Without the uid in its condition, no plan can go by the primary key.
  return db
      .Run(
          "SELECT number, nonce, record, uid FROM feedback "
          "WHERE nonce = $1 AND nonce <> 0",
          nonces.size(), [&](size_t i, auto& bound) { bound = {nonces[i]}; },
          [&](size_t i, const Row& row) {
            if (row.Int(3) == uid) visit(i, RowOf(row));
            return true;
          })
      .status();
}

absl::Status ReplaceFeedback(Connection& db, int64_t uid,
                             std::span<const FeedbackRow> rows) {
  return db
      .ChangeMany(
          "UPDATE feedback SET record = $3 WHERE uid = $1 AND number = $2",
          rows.size(),
          [&](size_t i, auto& bound) {
            bound = {uid, rows[i].number, rows[i].record};
          })
      .status();
}

absl::Status DeleteAllFeedback(Connection& db, Head& head) {
  head.feedback = 0;
  head.new_judgements = std::min(head.new_judgements, head.judgements);
  return db.Execute("DELETE FROM feedback WHERE uid = $1", {head.uid});
}

absl::Status VisitFeedbackBefore(Connection& db, int64_t uid, int64_t number,
                                 int64_t limit, FeedbackVisitor visit) {
  return db.Query(
      "SELECT number, nonce, record FROM feedback WHERE uid = $1 AND "
      "number < $2 ORDER BY number DESC LIMIT $3",
      {uid, number, limit}, [&](const Row& row) { return visit(RowOf(row)); });
}

absl::Status VisitFeedbackAfter(Connection& db, int64_t uid, int64_t number,
                                int64_t limit, FeedbackVisitor visit) {
  return db.Query(
      "SELECT number, nonce, record FROM feedback WHERE uid = $1 AND "
      "number > $2 ORDER BY number LIMIT $3",
      {uid, number, limit}, [&](const Row& row) { return visit(RowOf(row)); });
}

}  // namespace nearbound::store
