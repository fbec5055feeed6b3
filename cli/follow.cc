#include "cli/follow.h"

#include <algorithm>
#include <optional>

#include "base/status.h"
#include "cli/signals.h"
#include "cli/terminal.h"

namespace nearbound {

absl::StatusOr<v1::Job> FollowJob(const Client& client, const v1::Job& job) {
  v1::WatchJobRequest request;
  request.set_collection(job.collection());
  request.set_id(job.id());
  Patience patience = client.patience();
  patience.retry_for = std::max(patience.retry_for, absl::Seconds(20));
  ProgressBar bar;
  std::optional<v1::Job> ready;
  absl::StatusOr<v1::Job> ended =
      client.With(patience).WatchJob(request, [&](const v1::Job& update) {
        bar.Show(update.state() == v1::Job::QUEUED ? "queued" : update.stage(),
                 update.progress());
        if (!update.copy().ready()) return CheckStopSignals();
        ready = update;
        return absl::CancelledError("");
      });
  if (ready) return *ready;
  if (ended.ok()) return ended;
  return Error(ended.status().code(), "stopped watching job %d: %s", job.id(),
               ended.status().message());
}

absl::Status StatusOfJob(const v1::Job& job) {
  if (job.state() == v1::Job::FAILED) {
    return FailedPrecondition("job %d failed: %s", job.id(), job.error());
  }
  if (job.state() != v1::Job::CANCELLED) return absl::OkStatus();
  return Error(absl::StatusCode::kCancelled, "job %d was cancelled: %s",
               job.id(), job.error());
}

}  // namespace nearbound
