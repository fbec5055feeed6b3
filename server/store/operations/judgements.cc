#include "server/store/operations/judgements.h"

#include <algorithm>

#include "base/status.h"
#include "server/store/judgement_records.h"

namespace nearbound::operations {

namespace {

constexpr size_t kRowsPerRead = 32;

// At least the first `limit` after `after`.
absl::StatusOr<std::vector<store::JudgementRow>> FindRows(
    store::Connection& db, const store::Head& head,
    const v1::ListJudgementsRequest& request, int64_t after, int64_t limit) {
  std::optional<std::string_view> judge;
  if (request.has_judge()) judge = request.judge();
  if (!request.has_point())
    return store::ListJudgements(db, head.uid, after, limit, judge);
  const v1::Point& point = request.point();
  RETURN_IF_ERROR(
      CheckPoint(head, point, {"point", Place::kWhole}, PointUse::kName));
  const store::End end = EndOf(point);
  ASSIGN_OR_RETURN(auto rows, store::JudgementsNaming(db, head.uid, {&end, 1}));
  std::erase_if(rows, [&](const store::JudgementRow& row) {
    return row.id() <= after || (judge && row.judge != *judge);
  });
  return rows;
}

}  // namespace

absl::Status AddJudgements(const Mutation& mutation,
                           const v1::AddJudgementsRequest& request,
                           Mutation::Change then,
                           v1::AddJudgementsResponse& reply) {
  const auto add = [&](store::Connection& db,
                       store::Head& head) -> absl::Status {
    JudgementBatch batch;
    for (const v1::Judgement& judgement : request.judgements()) {
      RETURN_IF_ERROR(batch.Add(head, judgement));
    }
    RETURN_IF_ERROR(batch.HashItems(db, head));
    ASSIGN_OR_RETURN(const int64_t now, db.Now());
    for (store::JudgementRow& row : batch.rows) row.time = now;
    ASSIGN_OR_RETURN(
        const store::JudgementCounts counts,
        store::WriteJudgements(db, head, batch.rows, batch.vectors));
    reply.set_added_count(counts.added);
    reply.set_replaced_count(counts.replaced);
    reply.set_reversed_count(counts.reversed);
    return then(db, head);
  };
  return mutation.WriteVersion(
      add, {.small = request.judgements_size() <= kSmallWriteRows});
}

absl::Status ListJudgements(store::Store& store,
                            const v1::ListJudgementsRequest& request,
                            int64_t after, int64_t size,
                            absl::FunctionRef<bool(size_t bytes)> fits,
                            v1::ListJudgementsResponse& reply) {
  const auto list = [&](store::Connection& db,
                        const store::Head& head) -> absl::Status {
    ASSIGN_OR_RETURN(const auto rows,
                     FindRows(db, head, request, after, size + 1));
    // A text's size shows only once it is read, so that goes a few rows at a
    // time.
    size_t count = 0;
    store::QueryVectors vectors;
    for (; count < std::min<size_t>(size, rows.size()); ++count) {
      if (count % kRowsPerRead == 0) {
        ASSIGN_OR_RETURN(
            vectors,
            store::ReadQueryVectors(
                db, head.uid,
                std::span(rows).subspan(
                    count, std::min(kRowsPerRead, rows.size() - count))));
      }
      v1::Judgement judgement;
      DescribeJudgement(rows[count], vectors, judgement);
      if (!fits(judgement.ByteSizeLong())) break;
      *reply.add_judgements() = judgement;
    }
    if (count < rows.size()) {
      reply.set_next_page_token(std::to_string(rows[count - 1].id()));
    }
    return absl::OkStatus();
  };
  return ReadCollection(store, request.collection(), list);
}

absl::Status DeleteJudgements(const Mutation& mutation,
                              const v1::DeleteJudgementsRequest& request,
                              std::vector<int64_t> ids, Mutation::Change then,
                              v1::DeleteJudgementsResponse& reply) {
  const auto remove = [&](store::Connection& db,
                          store::Head& head) -> absl::Status {
    JudgementBatch batch;
    for (const v1::Judgement& judgement : request.judgements()) {
      RETURN_IF_ERROR(batch.Add(head, judgement, PointUse::kName));
      ids.push_back(batch.rows.back().id());
    }
    const int64_t before = head.judgements;
    RETURN_IF_ERROR(request.all() ? store::DeleteAllJudgements(db, head)
                                  : store::DeleteJudgements(db, head, ids));
    reply.set_deleted_count(before - head.judgements);
    return then(db, head);
  };
  return mutation.WriteVersion(remove, {.access = store::Access::kDelete});
}

}  // namespace nearbound::operations
