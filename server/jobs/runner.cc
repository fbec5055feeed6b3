#include "server/jobs/runner.h"

#include <algorithm>
#include <map>

#include "base/status.h"
#include "server/copy/job.h"
#include "server/duplicates/job.h"
#include "server/jobs/attempt.h"
#include "server/jobs/queue.h"
#include "server/jobs/trainer.h"
#include "server/runtime/log.h"
#include "server/store/records.h"

namespace nearbound {
namespace {

// A job that keeps killing its worker must not do so for ever.
constexpr int64_t kMaxAttempts = 5;

struct Claim {
  store::Head head;
  store::JobRow row;
  v1::Job job;
};

// Aborted if another worker was quicker.
absl::StatusOr<Claim> ClaimJob(Runtime& runtime, const store::Schema& schema,
                               int64_t id, std::chrono::milliseconds length) {
  Claim claim;
  const auto take = [&](store::Connection& db,
                        store::Head& head) -> absl::Status {
    store::JobRow& row = claim.row;
    v1::Job& job = claim.job;
    ASSIGN_OR_RETURN(row, store::ReadJob(db, head, id));
    ASSIGN_OR_RETURN(const int64_t now, db.Now());
    if (row.lease_end > now) return absl::AbortedError("already held");
    RETURN_IF_ERROR(Decode(row.status, job));
    const bool trains = KindOf(job) == JobKind::kTraining;
    job.set_state(v1::Job::RUNNING);
    job.set_progress(0);
    job.set_stage(trains ? "loading examples" : "loading items");
    if (trains && !job.has_model_version())
      job.set_new_judgement_count(head.new_judgements);
    row.status = job.SerializeAsString();
    row.lease_end = now + length.count();
    ++row.fence;
    claim.head = head;
    return store::UpdateJob(db, row, row.fence - 1);
  };
  RETURN_IF_ERROR(ChangeCollection(runtime, schema, take));
  return claim;
}

absl::Status Work(const Attempt& attempt) {
  // A copy may outlast any number of restarts.
  if (KindOf(attempt.lease.job()) == JobKind::kCopy)
    return copy::RunJob(attempt);
  if (attempt.lease.row().fence > kMaxAttempts) {
    return FailedPrecondition(
        "the job was interrupted %d times, and is not tried again. See the "
        "servers' logs, then start another.",
        kMaxAttempts);
  }
  return KindOf(attempt.lease.job()) == JobKind::kTraining
             ? RunTraining(attempt)
             : duplicates::RunJob(attempt);
}

// Unavailable leaves the job to be tried again, here or elsewhere.
absl::Status Run(Runtime& runtime, Catalog& catalog,
                 embed::Embedders& embedders, Collection& collection,
                 const Claim& claim, std::chrono::milliseconds lease_length) {
  Lease lease(runtime.store, claim.row, claim.job, lease_length);
  Log(Level::kInfo, "job started",
      {{"collection", claim.head.name},
       {"job", claim.row.id},
       {"attempt", claim.row.fence}});
  absl::Status status = CatchExceptions([&] {
    return Work({runtime, catalog, embedders, collection, claim.head, lease,
                 runtime.Background([&] { return lease.Check(); })});
  });
  Log(status.ok() ? Level::kInfo : Level::kWarning, "job ended",
      {{"collection", claim.head.name},
       {"job", claim.row.id},
       {"outcome", status}});
  if (status.ok() || absl::IsUnavailable(status)) return status;

  v1::Job job = lease.job();
  job.set_error(std::string(status.message()));
  const absl::Status ended = runtime.store.Write([&](store::Connection& db) {
    return EndJob(db, lease.row(), job, v1::Job::FAILED);
  });
  if (ended.ok()) ++runtime.jobs.failed;
  return absl::IsAborted(ended) ? absl::OkStatus() : ended;
}

}  // namespace

absl::StatusOr<bool> RunNextJob(Runtime& runtime, Catalog& catalog,
                                embed::Embedders& embedders, JobKind kind,
                                std::chrono::milliseconds lease_length) {
  const bool trains = kind == JobKind::kTraining;
  if (!trains && runtime.jobs.queued + runtime.jobs.running == 0) return false;
  std::map<int64_t, store::JobRow> oldest_by_uid;
  int64_t now = 0;
  RETURN_IF_ERROR(
      runtime.store.Read([&](store::Connection& db) -> absl::Status {
        ASSIGN_OR_RETURN(now, db.Now());
        ASSIGN_OR_RETURN(const auto jobs, store::AllUnfinishedJobs(db));
        for (const store::JobRow& job : jobs) {
          if (KindOf(job) == kind) oldest_by_uid.try_emplace(job.uid, job);
        }
        return absl::OkStatus();
      }));

  // Collections take turns: the one whose job has waited longest goes first.
  std::multimap<std::string, std::pair<std::shared_ptr<Collection>, int64_t>>
      free_by_age;
  for (const std::shared_ptr<Collection>& collection : catalog.All()) {
    const auto view = collection->live.Pin();
    if (view == nullptr) continue;
    // Duplicates are found under the live model, once this server has it.
    if (!trains && view->activation < view->head.activation) continue;
    const auto oldest = oldest_by_uid.find(view->head.uid);
    if (oldest == oldest_by_uid.end()) {
      if (trains) MaybeQueueRetraining(runtime, view->head);
    } else if (oldest->second.lease_end <= now) {
      v1::Job job;
      RETURN_IF_ERROR(Decode(oldest->second.status, job));
      free_by_age.insert({job.create_time(), {collection, job.id()}});
    }
  }

  for (const auto& [age, job] : free_by_age) {
    const auto& [collection, id] = job;
    const absl::StatusOr<Claim> claim =
        ClaimJob(runtime, collection->schema(), id, lease_length);
    if (absl::IsAborted(claim.status()) || absl::IsNotFound(claim.status()))
      continue;
    RETURN_IF_ERROR(claim.status());
    RETURN_IF_ERROR(
        Run(runtime, catalog, embedders, *collection, *claim, lease_length));
    return true;
  }
  return false;
}

absl::Status CountJobs(Runtime& runtime) {
  ASSIGN_OR_RETURN(const auto jobs,
                   runtime.store.Get(store::AllUnfinishedJobs));
  const auto unclaimed = std::ranges::count(jobs, 0, &store::JobRow::fence);
  runtime.jobs.queued = unclaimed;
  runtime.jobs.running = std::ssize(jobs) - unclaimed;
  return absl::OkStatus();
}

}  // namespace nearbound
