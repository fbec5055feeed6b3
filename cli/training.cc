// `nearbound train` and `jobs`.

#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/follow.h"
#include "cli/reports.h"
#include "cli/session.h"

namespace nearbound {
namespace {

absl::Status Watch(const Session& session, const v1::Job& started) {
  ASSIGN_OR_RETURN(const v1::Job job, FollowJob(session.client(), started));
  absl::Status outcome = StatusOfJob(job);
  if (outcome.ok() || session.json()) {
    RETURN_IF_ERROR(session.Show(job, PrintJob));
  }
  return outcome;
}

void AddTrain(Command& command, Session& session) {
  auto& request = AddRequest<v1::TrainRequest>(command);
  auto& no_wait = command.Keep<bool>();
  BindField(command, "--label-field", request,
            "A metadata field to use as class labels")
      .Takes("NAME");
  command.Bind("--no-wait", no_wait, "Return once the job is queued");
  BindField(command, "--force", request,
            "Make the model live even without evidence that it is better");
  BindTrainingOptions(command, *request.mutable_options());
  session.Runs(command, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const v1::Job job, session.client().Train(request));
    return no_wait ? session.Show(job, PrintJob) : Watch(session, job);
  });
}

template <typename Request>
Request& AddJobRequest(Command& command) {
  auto& request = AddRequest<Request>(command);
  BindField(command, "JOB", request, "The job's number", "id").Required();
  return request;
}

void AddJobs(Command& jobs, Session& session) {
  Command& list = jobs.AddCommand("list", "List jobs, newest first");
  auto& listed = AddRequest<v1::ListJobsRequest>(list);
  session.Runs(list, [&] {
    return session.Show(session.client().ListJobs(listed), PrintJobs);
  });

  Command& get = jobs.AddCommand("get", "Show a job and its report");
  auto& wanted = AddJobRequest<v1::GetJobRequest>(get);
  session.Runs(get, [&] {
    return session.Show(session.client().GetJob(wanted), PrintJob);
  });

  Command& watch = jobs.AddCommand("watch", "Wait for a job, as train does");
  auto& watched = AddJobRequest<v1::GetJobRequest>(watch);
  session.Runs(watch, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const v1::Job job, session.client().GetJob(watched));
    return Watch(session, job);
  });

  Command& cancel = jobs.AddCommand("cancel", "Stop a job");
  auto& cancelled = AddJobRequest<v1::CancelJobRequest>(cancel);
  session.Runs(cancel, [&] {
    return session.Show(session.client().CancelJob(cancelled), PrintJob);
  });
}

}  // namespace

void AddTrainingCommands(Command& program, Session& session) {
  AddTrain(program.AddCommand("train",
                              "Learn a model, and serve it if it is better"),
           session);
  AddJobs(program.AddCommand("jobs", "Training jobs"), session);
}

}  // namespace nearbound
