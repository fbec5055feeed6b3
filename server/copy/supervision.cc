#include "server/copy/supervision.h"

#include <algorithm>

#include "nearbound/v1/feedback.pb.h"
#include "server/store/feedback.h"
#include "server/store/judgement_records.h"
#include "server/store/void_judgements.h"
#include "server/trials/feedback_log.h"

namespace nearbound::copy {
namespace {

constexpr int64_t kRowsPerStep = 256;
constexpr int64_t kRowsPerRead = 8;
constexpr int64_t kIdsPerStep = 4096;

absl::Status EmbedAgain(const Destination& to,
                        std::span<v1::Point* const> queries) {
  std::vector<embed::Slot> slots;
  for (v1::Point* query : queries) {
    slots.push_back({{"a stored query", Place::kWhole},
                     query->text(),
                     query->mutable_vector()->mutable_values()});
  }
  return to.EmbedQueries(std::move(slots));
}

absl::Status EmbedAgain(const Destination& to, store::QueryVectors& queries) {
  std::vector<v1::Point> points(queries.size());
  std::vector<v1::Point*> wanted;
  for (const auto& [hash, query] : queries) {
    wanted.push_back(&points[wanted.size()]);
    wanted.back()->set_text(query.text);
  }
  RETURN_IF_ERROR(EmbedAgain(to, wanted));
  for (size_t i = 0; auto& [hash, query] : queries)
    query = QueryOf(points[i++]);
  return absl::OkStatus();
}

// Ties each end to its item's new vector. One that is void stays so.
absl::Status WriteJudgements(store::Connection& db, store::Head& head,
                             std::vector<store::JudgementRow> rows,
                             const store::QueryVectors& queries) {
  std::vector<std::string_view> ids;
  std::vector<store::End*> ends;
  size_t items = 0;
  for (store::JudgementRow& row : rows) {
    row.model = 0;
    for (size_t e = 0; e < row.ends().size(); ++e) {
      store::End& end = row.all_ends[e];
      items += !end.id.empty();
      if (end.id.empty() || (row.void_ends >> e & 1) != 0) continue;
      ids.push_back(end.id);
      ends.push_back(&end);
    }
  }
  RETURN_IF_ERROR(store::ReadItems(db, head.uid, ids, store::Vectors::kOmit,
                                   [&](size_t i, const store::ItemRow& item) {
                                     ends[i]->vector_hash = item.vector_hash;
                                     --items;
                                   }));
  RETURN_IF_ERROR(store::WriteJudgements(db, head, rows, queries).status());
  return items == 0 ? absl::OkStatus() : store::MarkVoidJudgements(db, head);
}

}  // namespace

absl::Status ReviveJudgements(store::Connection& db, store::Head& head,
                              int64_t source_uid,
                              std::span<const store::ItemRow> items) {
  if (head.void_judgements == 0) return absl::OkStatus();
  std::vector<store::End> points;
  points.reserve(items.size());
  for (const store::ItemRow& item : items)
    points.push_back({std::string(item.id)});
  ASSIGN_OR_RETURN(const auto ours,
                   store::JudgementsNaming(db, head.uid, points));
  ASSIGN_OR_RETURN(auto theirs,
                   store::JudgementsNaming(db, source_uid, points));
  std::erase_if(theirs, [&](const store::JudgementRow& row) {
    const auto own =
        std::ranges::lower_bound(ours, row.id(), {}, &store::JudgementRow::id);
    return own == ours.end() || own->id() != row.id() ||
           (own->void_ends & ~row.void_ends) == 0;
  });
  if (theirs.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto queries,
                   store::ReadQueryVectors(db, head.uid, theirs));
  return WriteJudgements(db, head, std::move(theirs), queries);
}

absl::Status SupervisionCopier::CatchUp(const store::Head& source) {
  ASSIGN_OR_RETURN(const auto memory, to_.ReserveStep());
  for (bool more = true; more;) {
    ASSIGN_OR_RETURN(more, CopySomeJudgements(source));
  }
  if (source.last_withdrawal > last_withdrawal_) {
    RETURN_IF_ERROR(DeleteWithdrawn());
    last_withdrawal_ = source.last_withdrawal;
  }
  for (bool more = true; more;) {
    ASSIGN_OR_RETURN(more, CopySomeFeedback(source));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> SupervisionCopier::CopySomeJudgements(
    const store::Head& source) {
  RETURN_IF_ERROR(to_.attempt.workers.Check());
  int64_t version = version_;
  int64_t id = id_;
  std::vector<store::JudgementRow> rows;
  store::QueryVectors queries;
  RETURN_IF_ERROR(to_.store().Read([&](store::Connection& db) -> absl::Status {
    for (size_t bytes = 0;
         bytes < kBytesPerStep && rows.size() < kRowsPerStep;) {
      ASSIGN_OR_RETURN(
          const auto some,
          store::ReadNextJudgements(db, source, kRowsPerRead, version, id));
      if (some.empty()) break;
      ASSIGN_OR_RETURN(auto theirs,
                       store::ReadQueryVectors(db, source.uid, some));
      for (const auto& [hash, query] : theirs)
        bytes += query.vector.size() + query.text.size() + to_.vector_bytes();
      queries.merge(theirs);
      rows.insert(rows.end(), some.begin(), some.end());
    }
    return absl::OkStatus();
  }));
  if (rows.empty()) return false;
  if (to_.embeds) {
    absl::erase_if(queries,
                   [](const auto& entry) { return entry.second.text.empty(); });
    std::erase_if(rows, [&](const store::JudgementRow& row) {
      if (store::HasItsVectors(row, queries)) return false;
      stranded_.insert(row.id());
      return true;
    });
    RETURN_IF_ERROR(EmbedAgain(to_, queries));
  }
  RETURN_IF_ERROR(
      to_.Write([&](store::Connection& db, store::Head& head, v1::Copy&) {
        return WriteJudgements(db, head, rows, queries);
      }));
  version_ = version;
  id_ = id;
  return true;
}

// Judgements leave no tombstones.
absl::Status SupervisionCopier::DeleteWithdrawn() {
  const auto withdrawn = [&](const std::vector<int64_t>& ids) {
    return to_.store().Get(
        [&](store::Connection& db) -> absl::StatusOr<std::vector<int64_t>> {
          RETURN_IF_ERROR(store::ReadHead(db, to_.source).status());
          return store::UnknownJudgements(db, to_.source.uid, ids);
        });
  };
  ASSIGN_OR_RETURN(const auto forgotten,
                   withdrawn({stranded_.begin(), stranded_.end()}));
  for (const int64_t id : forgotten) stranded_.erase(id);
  for (int64_t after = -1;;) {
    RETURN_IF_ERROR(to_.attempt.workers.Check());
    ASSIGN_OR_RETURN(const auto rows,
                     to_.store().Get(store::ListJudgements, to_.schema().uid,
                                     after, kIdsPerStep, std::nullopt));
    if (rows.empty()) return absl::OkStatus();
    std::vector<int64_t> ids(rows.size());
    std::ranges::transform(rows, ids.begin(), &store::JudgementRow::id);
    after = ids.back();
    ASSIGN_OR_RETURN(ids, withdrawn(ids));
    if (ids.empty()) continue;
    RETURN_IF_ERROR(
        to_.Write([&](store::Connection& db, store::Head& head, v1::Copy&) {
          return store::DeleteJudgements(db, head, ids);
        }));
  }
}

absl::StatusOr<bool> SupervisionCopier::CopySomeFeedback(
    const store::Head& source) {
  RETURN_IF_ERROR(to_.attempt.workers.Check());
  const v1::Copy notes = to_.attempt.lease.job().copy();
  const int64_t dropped = source.last_feedback - source.feedback;
  // Only a full log drops searches by itself.
  const bool cleared = dropped > notes.dropped_feedback() &&
                       source.feedback < store::kMaxFeedback;
  int64_t copied = std::max(dropped, notes.copied_feedback());
  if (!cleared && copied >= source.last_feedback) return false;

  google::protobuf::RepeatedPtrField<v1::Feedback> searches;
  absl::Status decoded;
  size_t bytes = 0;
  const int64_t after = std::exchange(copied, source.last_feedback);
  RETURN_IF_ERROR(to_.store().Read([&](store::Connection& db) {
    return store::VisitFeedbackAfter(
        db, source.uid, after, kRowsPerStep,
        [&](const store::FeedbackRow& row) {
          if (row.number > source.last_feedback) return false;
          copied = row.number;
          decoded.Update(Decode(row.record, *searches.Add()));
          bytes += row.record.size() + to_.vector_bytes();
          return bytes < kBytesPerStep;
        });
  }));
  RETURN_IF_ERROR(decoded);
  const int read = searches.size();
  searches.erase(std::remove_if(searches.begin(), searches.end(),
                                [&](const v1::Feedback& search) {
                                  return to_.embeds &&
                                         search.query().has_vector() &&
                                         search.query().text().empty();
                                }),
                 searches.end());
  std::vector<v1::Point*> queries;
  for (v1::Feedback& search : searches) {
    search.set_model_version(0);
    if (to_.embeds && search.query().has_vector())
      queries.push_back(search.mutable_query());
  }
  RETURN_IF_ERROR(EmbedAgain(to_, queries));
  RETURN_IF_ERROR(to_.Write([&](store::Connection& db, store::Head& head,
                                v1::Copy& copy) -> absl::Status {
    if (cleared) RETURN_IF_ERROR(store::DeleteAllFeedback(db, head));
    copy.set_stranded_feedback_count(
        (cleared ? 0 : copy.stranded_feedback_count()) + read -
        searches.size());
    copy.set_copied_feedback(copied);
    copy.set_dropped_feedback(dropped);
    v1::AddFeedbackResponse counts;
    return LogFeedback(db, head, searches, counts).status();
  }));
  return true;
}

}  // namespace nearbound::copy
