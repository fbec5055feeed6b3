// `nearbound feedback`.

#include <charconv>

#include "absl/strings/str_cat.h"
#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/file_options.h"
#include "cli/files/feedback_file.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "cli/upload.h"

namespace nearbound {
namespace {

// Few enough that the client sends a batch whole, however long its searches
// are. A file's batches would otherwise be split where no line can be named.
constexpr size_t kBatchSearches = 100'000;
constexpr size_t kBatchBytes = 60 << 20;
constexpr size_t kBytesPerId = 64;

struct Batch {
  v1::AddFeedbackRequest request;
  std::vector<std::string> places;
};

// Empty at the end of the file.
absl::StatusOr<Batch> ReadBatch(FeedbackFile& file) {
  Batch batch;
  v1::Feedback feedback;
  for (size_t bytes = 0;
       batch.places.size() < kBatchSearches && bytes < kBatchBytes;) {
    ASSIGN_OR_RETURN(const bool found, file.Next(feedback));
    if (!found) break;
    bytes +=
        (feedback.query().text().empty() ? 0
                                         : file.dimension() * sizeof(float)) +
        feedback.ByteSizeLong() +
        kBytesPerId * (1 + feedback.shown_size() + feedback.clicked_size());
    *batch.request.add_feedback() = std::move(feedback);
    batch.places.push_back(file.Place());
  }
  return batch;
}

// Puts a place in the file where the server's message has "feedback[7]".
std::string WithPlace(const std::string& message,
                      const std::vector<std::string>& places) {
  constexpr std::string_view kPrefix = "feedback[";
  if (!message.starts_with(kPrefix)) return message;
  size_t row = places.size();
  const char* end = std::from_chars(message.data() + kPrefix.size(),
                                    message.data() + message.size(), row)
                        .ptr;
  if (row >= places.size() || *end != ']') return message;
  return absl::StrCat(places[row], ": the search", end + 1);
}

// Unlike an import, a file of feedback counts twice if it is added twice. So a
// failure says where to go on.
absl::Status Account(const absl::Status& failure,
                     const std::vector<std::string>& places, int64_t written) {
  std::string cause = WithPlace(std::string(failure.message()), places);
  if (cause.ends_with('.')) cause.pop_back();
  if (MayHaveApplied(failure)) {
    return Error(failure.code(),
                 "%s; the first %d searches were added and the next %d, from "
                 "%s, may have been. `nearbound describe` counts the log",
                 cause, written, places.size(), places[0]);
  }
  if (written == 0)
    return Error(failure.code(), "%s; nothing was added", cause);
  return Error(failure.code(),
               "%s; the first %d searches were added, so go on from %s", cause,
               written, places[0]);
}

absl::StatusOr<v1::AddFeedbackResponse> Send(const Client& client,
                                             const std::string& collection,
                                             FeedbackFile& file) {
  v1::AddFeedbackResponse whole;
  ProgressBar bar;
  for (int64_t written = 0;;) {
    bar.Show("adding", written, file.size());
    ASSIGN_OR_RETURN(Batch batch, ReadBatch(file));
    if (batch.places.empty()) return whole;
    batch.request.set_collection(collection);
    const auto part = client.AddFeedback(std::move(batch.request));
    if (!part.ok()) return Account(part.status(), batch.places, written);
    written += batch.places.size();
    whole.set_added_count(whole.added_count() + part->added_count());
    whole.set_replaced_count(whole.replaced_count() + part->replaced_count());
    whole.set_trial_count(whole.trial_count() + part->trial_count());
    whole.set_consistency_token(part->consistency_token());
  }
}

void PrintAdded(const v1::AddFeedbackResponse& reply) {
  std::string line = "Added " + Counted(reply.added_count(), "search");
  if (reply.replaced_count() > 0) {
    absl::StrAppend(&line, " and replaced ", reply.replaced_count());
  }
  if (reply.trial_count() > 0) {
    absl::StrAppend(&line, "; the trial counted ", reply.trial_count());
  }
  PrintLine(line + ".");
}

struct AddOptions {
  std::string path;
  std::string encoding;
};

absl::Status Add(const Session& session, const std::string& name,
                 const AddOptions& options) {
  ASSIGN_OR_RETURN(v1::Collection collection, session.Describe(name));
  auto file =
      FeedbackFile::Open(options.path, options.encoding, std::move(collection));
  if (!file.ok()) {
    return Error(file.status().code(), "%s; nothing was added",
                 file.status().message());
  }
  ASSIGN_OR_RETURN(const v1::AddFeedbackResponse reply,
                   Send(session.client(), name, *file));
  if (file->skipped_count() > 0) {
    PrintNote("Skipped " + Counted(file->skipped_count(), "search") +
              " that showed nothing.");
  }
  return session.Show(reply, PrintAdded);
}

void AddAdd(Command& command, Session& session) {
  auto& request = AddRequest<v1::AddFeedbackRequest>(command);
  auto& options = command.Keep<AddOptions>();
  command
      .Bind("FILE", options.path,
            "JSON Lines with the members id or vector, shown and clicked; - is "
            "standard input")
      .Required();
  BindEncoding(command, options.encoding);
  session.Runs(command,
               [&] { return Add(session, request.collection(), options); });
}

void AddClear(Command& command, Session& session) {
  auto& request = AddRequest<v1::DeleteFeedbackRequest>(command);
  session.Runs(command, [&] {
    return session.Show(
        session.client().DeleteFeedback(request), [](const auto& reply) {
          PrintLine("Deleted " + Counted(reply.deleted_count(), "search") +
                    ".");
        });
  });
}

}  // namespace

void AddFeedbackCommands(Command& program, Session& session) {
  Command& feedback = program.AddCommand(
      "feedback", "Searches and their clicks, to learn from");
  AddAdd(feedback.AddCommand("add", "Log searches from a file"), session);
  AddClear(feedback.AddCommand("clear", "Delete all logged searches"), session);
}

}  // namespace nearbound
