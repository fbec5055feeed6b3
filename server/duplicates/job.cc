#include "server/duplicates/job.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "base/status.h"
#include "server/duplicates/candidates.h"
#include "server/duplicates/clustering.h"
#include "server/duplicates/matcher.h"
#include "server/store/duplicates.h"
#include "server/store/job_records.h"
#include "server/store/judgements.h"
#include "training/supervision.h"

namespace nearbound::duplicates {
namespace {

// Where the stages begin, as shares of the job's progress.
constexpr double kSearchingBegins = 0.05;
constexpr double kClusteringBegins = 0.85;
constexpr double kSavingBegins = 0.9;

// Few enough that users' writes do not wait long for their turn.
constexpr size_t kRowsPerWrite = 2048;

constexpr size_t kMaxFittedPairs = 20'000;
constexpr size_t kBytesPerFittedPair = 512;
constexpr size_t kAnchorsPerHeldOut = 5;

absl::Status NoProbabilities(const View& view) {
  return FailedPrecondition(
      "model %d of collection \"%s\" has no probabilities, so it cannot tell "
      "how near a duplicate is. Judge the nearest results of 100 items or so "
      "as duplicates or not: it takes %d answers of each kind. Or give "
      "max_distance, with model_version %d.",
      view.model_version, view.head.name,
      view.model_version == 0
          ? PairRegression::kMinOfEachKind
          : kAnchorsPerHeldOut * PairRegression::kMinOfEachKind,
      view.model_version);
}

// From the judged pairs that the live model has not learned. Those that it has
// are further apart, or nearer, than any new pair will be.
std::optional<PairRegression> FitToJudgements(
    const View& view, const Candidates& candidates, const Matcher& matcher,
    std::span<const Constraint> judged) {
  std::vector<PairRegression::Example> examples;
  for (const auto& [a, b, similar] : judged) {
    if (examples.size() == kMaxFittedPairs) break;
    if (candidates.MayPair(a, b) &&
        (view.model_version == 0 ||
         learner::WouldBeHeldOut(store::End{candidates.id(a)}.key()))) {
      examples.push_back({matcher.PairOf(a, b), similar});
    }
  }
  return PairRegression::Fit(examples);
}

absl::StatusOr<Criterion> ChooseCriterion(const View& view,
                                          const Candidates& candidates,
                                          const Matcher& matcher,
                                          std::span<const Constraint> judged,
                                          v1::Deduplication& summary) {
  if (summary.has_max_distance()) {
    return Criterion{[](const SurroundedPair& pair) { return -pair.distance; },
                     -summary.max_distance()};
  }
  if (const Calibration& calibration = view.snapshot->model().calibration();
      !calibration.empty()) {
    return Criterion{[&calibration](const SurroundedPair& pair) {
                       return std::max(
                           calibration.Probability(pair.distance, *pair.a),
                           calibration.Probability(pair.distance, *pair.b));
                     },
                     summary.min_probability()};
  }
  const auto fitted = FitToJudgements(view, candidates, matcher, judged);
  if (!fitted) return NoProbabilities(view);
  summary.set_fitted_pair_count(fitted->example_count());
  return Criterion{std::bind_front(&PairRegression::Probability, *fitted),
                   summary.min_probability()};
}

absl::StatusOr<Clusters> FindClusters(const Attempt& attempt, const View& view,
                                      const Candidates& candidates,
                                      MemoryBudget::Reservation& memory,
                                      v1::Deduplication& summary) {
  ASSIGN_OR_RETURN(
      const std::vector<Constraint> judged,
      candidates.LoadConstraints(attempt.runtime.store, view.head.uid, memory,
                                 attempt.workers));
  Matcher matcher(*view.snapshot, candidates, memory, attempt.workers);
  RETURN_IF_ERROR(matcher.Survey([&](double done) {
    attempt.lease.Report(std::lerp(kSearchingBegins, kClusteringBegins, done),
                         "searching");
  }));

  attempt.lease.Report(kClusteringBegins, "clustering");
  RETURN_IF_ERROR(Reserve(
      memory, std::min(judged.size(), kMaxFittedPairs) * kBytesPerFittedPair));
  ASSIGN_OR_RETURN(const Criterion criterion,
                   ChooseCriterion(view, candidates, matcher, judged, summary));
  ASSIGN_OR_RETURN(std::vector<Match> matches, matcher.FindMatches(criterion));
  summary.set_judged_pair_count(judged.size());
  summary.set_crowded_count(matcher.crowded());
  RETURN_IF_ERROR(Reserve(
      memory,
      ClusteringBytes(candidates.size(), matches.size(), judged.size())));
  return Cluster(
      candidates.size(), std::move(matches), judged,
      [&](uint32_t a, uint32_t b) {
        return candidates.MayPair(a, b)
                   ? criterion.similarity(matcher.PairOf(a, b))
                   : std::numeric_limits<float>::quiet_NaN();
      },
      criterion.threshold, attempt.workers);
}

// Nobody can read the rows until the job has ended.
absl::Status SaveClusters(const Attempt& attempt, const Candidates& candidates,
                          const Clusters& clusters) {
  const store::JobRow& job = attempt.lease.row();
  const auto write = [&](store::Store::Body body) -> absl::Status {
    RETURN_IF_ERROR(attempt.workers.Check());
    return attempt.lease.Write(body);
  };
  // An earlier attempt may have left some.
  for (int64_t deleted = 1; deleted > 0;) {
    RETURN_IF_ERROR(write([&](store::Connection& db) -> absl::Status {
      ASSIGN_OR_RETURN(
          deleted, store::DeleteDuplicates(db, job.uid, job.id, kRowsPerWrite));
      return store::BeginDuplicates(db, job.uid, job.id);
    }));
  }
  std::vector<store::DuplicateRow> rows;
  const auto flush = [&] {
    return write([&](store::Connection& db) {
      return store::InsertDuplicates(db, job.uid, job.id,
                                     std::exchange(rows, {}));
    });
  };
  for (int64_t number = 0; const auto& members : clusters.members) {
    ++number;
    for (const uint32_t item : members) {
      rows.push_back({number, candidates.id(item)});
      if (rows.size() == kRowsPerWrite) RETURN_IF_ERROR(flush());
    }
  }
  return flush();
}

absl::Status Succeed(const Attempt& attempt, const v1::Deduplication& summary) {
  const store::JobRow& row = attempt.lease.row();
  return attempt.lease.Update([&](v1::Job& job) {
    *job.mutable_deduplication() = summary;
    return attempt.runtime.store.Write(
        [&](store::Connection& db) -> absl::Status {
          RETURN_IF_ERROR(EndJob(db, row, job, v1::Job::SUCCEEDED));
          return store::PublishDuplicates(db, row.uid, row.id);
        });
  });
}

}  // namespace

absl::Status CheckModel(const v1::Deduplication& asked, const View& view) {
  if (asked.has_model_version() &&
      asked.model_version() != view.model_version) {
    return FailedPrecondition(
        "the request is for model %d, but collection \"%s\" now serves model "
        "%d. Choose max_distance again for that one, or use min_probability.",
        asked.model_version(), view.head.name, view.model_version);
  }
  // Whether the judgements are of the right kind shows only in the job.
  if (asked.has_max_distance() ||
      !view.snapshot->model().calibration().empty() ||
      std::cmp_greater_equal(view.head.judgements,
                             2 * PairRegression::kMinOfEachKind)) {
    return absl::OkStatus();
  }
  return NoProbabilities(view);
}

absl::Status RunJob(const Attempt& attempt) {
  v1::Deduplication summary = attempt.lease.job().deduplication();
  RETURN_IF_ERROR(
      attempt.collection.live.AwaitActivation(attempt.claimed.activation));
  ASSIGN_OR_RETURN(const std::shared_ptr<const View> view, attempt.Pin());
  RETURN_IF_ERROR(CheckModel(summary, *view));

  MemoryBudget::Reservation memory = attempt.runtime.memory.Hold();
  ASSIGN_OR_RETURN(const Candidates candidates,
                   Candidates::Load(attempt.runtime.store, *view,
                                    summary.across(), memory, attempt.workers));
  ASSIGN_OR_RETURN(const Clusters clusters,
                   FindClusters(attempt, *view, candidates, memory, summary));
  attempt.lease.Report(kSavingBegins, "saving");
  RETURN_IF_ERROR(SaveClusters(attempt, candidates, clusters));

  size_t duplicates = 0;
  for (const auto& members : clusters.members) duplicates += members.size();
  summary.set_model_version(view->model_version);
  summary.set_item_count(candidates.size());
  summary.set_duplicate_count(duplicates);
  summary.set_cluster_count(clusters.members.size());
  summary.set_conflict_count(clusters.conflicts);
  return Succeed(attempt, summary);
}

}  // namespace nearbound::duplicates
