// `nearbound duplicates`.

#include "absl/strings/str_cat.h"
#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/files/cells.h"
#include "cli/files/item_writer.h"
#include "cli/files/output_file.h"
#include "cli/follow.h"
#include "cli/reports.h"
#include "cli/session.h"
#include "cli/signals.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

struct Settings {
  std::string output = "-";
  int32_t job = 0;
  bool no_wait = false;
};

void NoteFindings(const v1::Job& job) {
  const v1::Deduplication& found = job.deduplication();
  PrintNote(absl::StrCat("Job ", job.id(), " ", FindingsText(found), "."));
  if (found.conflict_count() > 0) {
    PrintNote(absl::StrCat(
        "Left apart: ", Counted(found.conflict_count(), "similar pair"),
        " that would have joined items judged dissimilar."));
  }
  if (found.crowded_count() > 0) {
    PrintNote(absl::StrCat(
        Counted(found.crowded_count(), "item"),
        " had more matches than are searched for, so clusters may be split. If "
        "they are not all copies, use a stricter threshold."));
  }
}

absl::Status WriteDuplicates(const Session& session, const v1::Job& job,
                             bool as_json, OutputFile& output) {
  v1::ListDuplicatesRequest request;
  request.set_collection(job.collection());
  request.set_job(job.id());
  request.set_page_size(10'000);
  std::string text = CsvLine({"id", "cluster"});
  RETURN_IF_ERROR(session.client().ListDuplicates(
      request, [&](const v1::ListDuplicatesResponse& page) -> absl::Status {
        RETURN_IF_ERROR(CheckStopSignals());
        if (as_json) return Session::PrintEachAsJson(page.duplicates());
        for (const v1::Duplicate& each : page.duplicates())
          text += CsvLine({Guarded(each.id()), absl::StrCat(each.cluster())});
        return output.Write(std::exchange(text, ""));
      }));
  return output.Commit();
}

absl::StatusOr<v1::Job> StartOrFindJob(const Client& client,
                                       const v1::FindDuplicatesRequest& request,
                                       int32_t id) {
  if (id == 0) return client.FindDuplicates(request);
  if (!request.across().empty() || request.has_min_probability() ||
      request.has_max_distance() || request.has_model_version()) {
    return InvalidArgument(
        "--job writes what that job found, so it takes no --across, threshold "
        "or model. Leave it out to search again.");
  }
  v1::GetJobRequest wanted;
  wanted.set_collection(request.collection());
  wanted.set_id(id);
  absl::StatusOr<v1::Job> job = client.GetJob(wanted);
  if (!job.ok() || job->has_deduplication()) return job;
  return InvalidArgument(
      "job %d did not look for duplicates. `nearbound jobs list` shows the "
      "others.",
      id);
}

absl::Status Run(const Session& session,
                 const v1::FindDuplicatesRequest& request,
                 const Settings& settings) {
  const bool to_file = settings.output != "-";
  if (settings.no_wait && to_file) {
    return InvalidArgument(
        "--no-wait writes nothing. Give --output later, with --job.");
  }
  // First, so that a bad path is known before the long wait.
  ASSIGN_OR_RETURN(const auto output, OutputFile::Create(settings.output));
  ASSIGN_OR_RETURN(const v1::Job started,
                   StartOrFindJob(session.client(), request, settings.job));
  if (settings.no_wait) return session.Show(started, PrintJob);
  ASSIGN_OR_RETURN(const v1::Job job, FollowJob(session.client(), started));
  RETURN_IF_ERROR(StatusOfJob(job));
  RETURN_IF_ERROR(
      WriteDuplicates(session, job, session.json() && !to_file, *output));
  if (session.json() && to_file) return Session::PrintJson(job);
  NoteFindings(job);
  return absl::OkStatus();
}

}  // namespace

void AddDuplicatesCommand(Command& program, Session& session) {
  Command& command = program.AddCommand(
      "duplicates", "Find the items that match each other, as id,cluster");
  auto& request = AddRequest<v1::FindDuplicatesRequest>(command);
  auto& settings = command.Keep<Settings>();
  BindField(command, "--across", request,
            "Pair only items that differ in this metadata field")
      .Takes("FIELD");
  BindField(command, "--min-probability", request,
            "How likely a match must be (default 0.5)");
  BindField(command, "--max-distance", request,
            "Match items this near instead; needs --model-version");
  BindField(command, "--model-version", request,
            "Fail unless this model is live");
  command
      .Bind("--output", settings.output,
            "The CSV file to write, in place of standard output")
      .Takes("FILE");
  command.Bind("--no-wait", settings.no_wait, "Return once the job is queued");
  command.Bind("--job", settings.job,
               "Write what this job finds or found, and start no other");
  session.Runs(command, [&] { return Run(session, request, settings); });
}

}  // namespace nearbound
