#include "server/store/operations/jobs.h"

#include <limits>
#include <thread>

#include "server/calls/method.h"
#include "server/jobs/queue.h"
#include "server/store/records.h"

namespace nearbound {
namespace {

constexpr std::chrono::milliseconds kWatchPeriod{25};
// Proxies end a stream that is quiet for long.
constexpr std::chrono::seconds kLongestQuiet{5};

absl::Status Train(Context& context, const v1::TrainRequest& request,
                   v1::Job& reply) {
  if (request.force() && context.role < Role::kAdmin) {
    return absl::PermissionDeniedError(
        "Train with `force` activates a model unchecked, and so needs a key "
        "with the admin role");
  }
  RETURN_IF_ERROR(
      SubmitJob(MutationOf(context, request, reply), request, reply));
  context.runtime.job_queued.Raise();
  return absl::OkStatus();
}

// A job that activated a model is reported as ended only by a server that
// serves it, so that the caller's next search does not meet the old one.
absl::Status AwaitModel(Context& context, const v1::Job& job) {
  if (!job.activated()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Token model, Token::Parse(job.model_token()));
  return context.catalog.Pin(job.collection(), {.model = model}).status();
}

absl::Status GetJob(Context& context, const v1::GetJobRequest& request,
                    v1::Job& reply) {
  ASSIGN_OR_RETURN(const store::JobRow row,
                   operations::ReadJob(context.runtime.store,
                                       request.collection(), request.id()));
  RETURN_IF_ERROR(Decode(row.status, reply));
  // The job's token still holds the caller to the model if this wait is in
  // vain.
  AwaitModel(context, reply).IgnoreError();
  return absl::OkStatus();
}

absl::Status WatchJob(Context& context, const v1::WatchJobRequest& request,
                      v1::Job& job) {
  std::string sent;
  auto send_by = std::chrono::steady_clock::now();
  while (true) {
    RETURN_IF_ERROR(context.call.Check());
    RETURN_IF_ERROR(context.runtime.CheckRunning());
    ASSIGN_OR_RETURN(const store::JobRow row,
                     operations::ReadJob(context.runtime.store,
                                         request.collection(), request.id()));
    RETURN_IF_ERROR(Decode(row.status, job));
    if (row.ended) {
      RETURN_IF_ERROR(AwaitModel(context, job));
      context.target.Present(job);
      return context.call.Write(job);
    }
    if (const auto now = std::chrono::steady_clock::now();
        row.status != sent || now > send_by) {
      RETURN_IF_ERROR(context.call.Write(job));
      sent = row.status;
      send_by = now + kLongestQuiet;
    }
    std::this_thread::sleep_for(kWatchPeriod);
  }
}

absl::Status ListJobs(Context& context, const v1::ListJobsRequest& request,
                      v1::ListJobsResponse& reply) {
  ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size(), 1000));
  ASSIGN_OR_RETURN(const int64_t before,
                   ParsePageToken(request.page_token(),
                                  std::numeric_limits<int64_t>::max()));
  return operations::ListJobs(context.runtime.store, request.collection(),
                              before, size, reply);
}

absl::Status Cancel(Context& context, const v1::CancelJobRequest& request,
                    v1::Job& reply) {
  return operations::CancelJob(MutationOf(context, request, reply),
                               request.id(), reply);
}

}  // namespace

std::vector<Method> JobMethods() {
  return {{"Train", Role::kWrite, Lane::kWrite, Train},
          {"GetJob", Role::kRead, Lane::kRead, GetJob},
          {"ListJobs", Role::kRead, Lane::kRead, ListJobs},
          {"WatchJob", Role::kRead, Lane::kWatch, WatchJob},
          {"CancelJob", Role::kWrite, Lane::kWrite, Cancel}};
}

}  // namespace nearbound
