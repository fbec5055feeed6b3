// `nearbound collections copy`.

#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/follow.h"
#include "cli/reports.h"
#include "cli/session.h"

namespace nearbound {

void AddCopyCommand(Command& collections, Session& session) {
  Command& command = collections.AddCommand(
      "copy",
      "Copy a collection, perhaps to another encoder, and keep it in step");
  auto& request = command.Keep<v1::CopyCollectionRequest>();
  BindField(command, "FROM", request, "The source", "collection").Required();
  BindField(command, "TO", request, "The new collection's name", "destination")
      .Required();
  BindTextSettings(command, *request.mutable_text());
  auto& no_wait = command.Keep<bool>();
  command.Bind("--no-wait", no_wait, "Return once the job is queued");
  session.Runs(command, [&]() -> absl::Status {
    if (request.text().ByteSizeLong() == 0) request.clear_text();
    ASSIGN_OR_RETURN(v1::Job job, session.client().CopyCollection(request));
    if (!no_wait) {
      ASSIGN_OR_RETURN(job, FollowJob(session.client(), job));
      RETURN_IF_ERROR(StatusOfJob(job));
    }
    return session.Show(job, PrintJob);
  });
}

}  // namespace nearbound
