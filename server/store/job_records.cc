#include "server/store/job_records.h"

#include "base/status.h"
#include "server/store/records.h"

namespace nearbound {

absl::Status EndJob(store::Connection& db, store::JobRow row, v1::Job& job,
                    v1::Job::State state) {
  ASSIGN_OR_RETURN(const int64_t now, db.Now());
  job.set_state(state);
  job.set_end_time(FormatTime(now));
  if (state == v1::Job::SUCCEEDED) {
    job.set_progress(1);
    job.set_stage("done");
  }
  row.ended = true;
  row.status = job.SerializeAsString();
  return store::UpdateJob(db, row, row.fence);
}

absl::Status CancelJob(store::Connection& db, const store::JobRow& row,
                       const std::string& reason) {
  v1::Job job;
  RETURN_IF_ERROR(Decode(row.status, job));
  job.set_error(reason);
  // Its worker may have failed it meanwhile, which does as well.
  absl::Status ended = EndJob(db, row, job, v1::Job::CANCELLED);
  return absl::IsAborted(ended) ? absl::OkStatus() : ended;
}

absl::Status CancelUnfinishedJobs(store::Connection& db, int64_t uid,
                                  const std::string& reason, int64_t spared) {
  ASSIGN_OR_RETURN(const auto jobs, store::UnfinishedJobs(db, uid));
  for (const store::JobRow& job : jobs) {
    if (job.id != spared) RETURN_IF_ERROR(CancelJob(db, job, reason));
  }
  return absl::OkStatus();
}

}  // namespace nearbound
