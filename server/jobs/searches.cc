#include "server/jobs/searches.h"

#include <algorithm>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "nearbound/v1/feedback.pb.h"
#include "server/store/feedback.h"
#include "server/store/items.h"
#include "server/store/judgement_records.h"
#include "server/store/records.h"
#include "training/train.h"

namespace nearbound {
namespace {

// One long read would let SQLite's log grow.
constexpr int64_t kRowsPerRead = 1000;
constexpr size_t kQueryBytesPerRead = 1 << 20;

class Collector {
 public:
  Collector(const absl::flat_hash_set<uint64_t>& loaded, size_t dimension,
            const LogLimits& limits)
      : loaded_(loaded), dimension_(dimension), limits_(limits) {}

  size_t query_bytes() const { return query_bytes_; }

  // Whether any search would still fit.
  bool has_room() const {
    const size_t points =
        loaded_.size() + log_.new_ids.size() + log_.new_queries.size();
    return points + 1 + kMaxShownResults <= limits_.points &&
           query_bytes_ +
                   TrainingBytes(points, dimension_, log_.searches.size()) +
                   ClickBytes(log_.result_count) <=
               limits_.bytes &&
           pairs_.size() + kMaxShownResults <= kMaxTrainingJudgements;
  }

  void Add(const v1::Feedback& feedback) {
    ClickedSearch& search = log_.searches.emplace_back();
    search.query = PlaceOf(EndOf(feedback.query()), feedback.query());
    search.model_version = feedback.model_version();
    search.interleaved = !feedback.trial_token().empty();
    const auto& clicked = feedback.clicked();
    for (const std::string& id : feedback.shown()) {
      if (search.shown.size() == kMaxShownResults) break;
      search.shown.push_back(
          {PlaceOf({id}, feedback.query()),
           std::find(clicked.begin(), clicked.end(), id) != clicked.end()});
      pairs_.emplace(search.query, search.shown.back().row);
    }
    log_.result_count += search.shown.size();
  }

  LoggedSearches Take() { return std::move(log_); }

 private:
  // Of an item or, if `end` has no id, of `query`.
  uint32_t PlaceOf(const store::End& end, const v1::Point& query) {
    const uint64_t key = end.key();
    const auto [place, added] = places_.try_emplace(key, log_.keys.size());
    if (!added) return place->second;
    log_.keys.push_back(key);
    if (loaded_.contains(key)) return place->second;
    if (end.id.empty()) {
      log_.new_queries.emplace(end.vector_hash, QueryOf(query));
      query_bytes_ += dimension_ * sizeof(float) + query.text().size();
    } else {
      log_.new_ids.push_back(end.id);
    }
    return place->second;
  }

  const absl::flat_hash_set<uint64_t>& loaded_;
  const size_t dimension_;
  const LogLimits limits_;
  size_t query_bytes_ = 0;
  LoggedSearches log_;
  absl::flat_hash_map<uint64_t, uint32_t> places_;
  absl::flat_hash_set<std::pair<uint32_t, uint32_t>> pairs_;
};

}  // namespace

absl::StatusOr<LoggedSearches> ReadSearches(
    store::Store& store, const store::Head& head,
    const absl::flat_hash_set<uint64_t>& loaded, const LogLimits& limits,
    MemoryBudget::Reservation& memory, const Workers& workers) {
  Collector collector(loaded, head.dimension, limits);
  int64_t before = std::numeric_limits<int64_t>::max();
  for (bool more = true; more && collector.has_room();) {
    RETURN_IF_ERROR(workers.Check());
    more = false;
    const size_t reserved = collector.query_bytes();
    absl::Status decoded;
    v1::Feedback feedback;
    const auto visit = [&](const store::FeedbackRow& row) {
      decoded = Decode(row.record, feedback);
      if (!decoded.ok()) return false;
      collector.Add(feedback);
      before = row.number;
      more = true;
      return collector.has_room() &&
             collector.query_bytes() < reserved + kQueryBytesPerRead;
    };
    RETURN_IF_ERROR(store.Read([&](store::Connection& db) {
      return store::VisitFeedbackBefore(db, head.uid, before, kRowsPerRead,
                                        visit);
    }));
    RETURN_IF_ERROR(decoded);
    RETURN_IF_ERROR(memory.Grow(collector.query_bytes() - reserved,
                                MemoryBudget::Purpose::kBackground,
                                "reading the feedback"));
  }
  return collector.Take();
}

}  // namespace nearbound
