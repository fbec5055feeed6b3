// `nearbound describe`, `collections`, `backup`, `restore` and `health`.

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/files/input_file.h"
#include "cli/files/output_file.h"
#include "cli/reports.h"
#include "cli/session.h"
#include "cli/signals.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

void AddDescribe(Command& command, Session& session) {
  auto& request = AddRequest<v1::GetCollectionRequest>(command);
  session.Runs(command, [&] {
    return session.Show(session.client().GetCollection(request),
                        PrintCollection);
  });
}

struct AutoTrainingOptions {
  const Option& after;
  const Option& label_field;
  FieldOptions training;
};

AutoTrainingOptions BindAutoTraining(Command& command,
                                     v1::AutoTraining& setting) {
  return {
      BindField(command, "--auto-train", setting,
                "Train after this many new judgements; 0 is never",
                "after_judgements"),
      BindField(command, "--label-field", setting,
                "A metadata field for those trainings to use as class labels")
          .Takes("NAME"),
      BindTrainingOptions(command, *setting.mutable_options())};
}

void BindDeclarations(Command& command,
                      google::protobuf::RepeatedPtrField<v1::Field>& fields) {
  const auto& types = *v1::Field::Type_descriptor();
  const auto declare = [&](const std::string& text) -> absl::Status {
    RETURN_IF_ERROR(CheckText(text));
    const size_t colon = text.rfind(':');
    if (colon == std::string::npos) {
      return InvalidArgument(
          "\"%s\" has no type; write NAME:TYPE, as in price:double", text);
    }
    ASSIGN_OR_RETURN(const int type, ParseWord(text.substr(colon + 1), types));
    v1::Field& field = *fields.Add();
    field.set_name(text.substr(0, colon));
    field.add_types(static_cast<v1::Field::Type>(type));
    return absl::OkStatus();
  };
  command
      .AddOption("--field",
                 "Declare a field; may be repeated. The types are " +
                     absl::StrJoin(WordsOf(types), ", "),
                 declare)
      .Takes("NAME:TYPE")
      .repeated = true;
}

void AddCreate(Command& command, Session& session) {
  auto& request = AddRequest<v1::CreateCollectionRequest>(command);
  BindField(command, "--dimension", request,
            "The length of its vectors, unless it has an embedder");
  BindTextSettings(command, *request.mutable_text());
  BindField(command, "--metric", request,
            "How it compares vectors until trained (euclidean; cosine with an "
            "embedder)");
  BindDeclarations(command, *request.mutable_fields());
  const auto name_columns = [&request](const std::string& text) {
    for (const absl::string_view name : absl::StrSplit(text, ',')) {
      request.add_vector_columns(std::string(name));
    }
    return CheckText(text);
  };
  command
      .AddOption("--vector-columns",
                 "The name of each dimension's column in tables, such as x,y",
                 name_columns)
      .Takes("NAMES");
  const auto given =
      BindAutoTraining(command, *request.mutable_auto_training());
  session.Runs(command, [&, given]() -> absl::Status {
    if (request.text().ByteSizeLong() == 0) request.clear_text();
    if (request.dimension() == 0 && request.text().embedder().empty()) {
      return InvalidArgument("give --dimension, from 1 up, or --embedder");
    }
    if (!given.after.given) {
      if (given.label_field.given ||
          request.auto_training().options().ByteSizeLong() > 0) {
        return InvalidArgument("training settings need --auto-train");
      }
      request.clear_auto_training();
    }
    return session.Show(session.client().CreateCollection(request),
                        PrintCollection);
  });
}

void AddUpdate(Command& command, Session& session) {
  auto& request = AddRequest<v1::UpdateCollectionRequest>(command);
  BindDeclarations(command, *request.mutable_fields());
  BindField(command, "--forget-field", request,
            "Forget a field that no item has; may be repeated", "forget_fields")
      .Takes("NAME");
  const auto given =
      BindAutoTraining(command, *request.mutable_auto_training());
  auto& unpin = command.Keep<bool>();
  command.Bind("--unpin", unpin, "Forget the settings that were pinned before");
  session.Runs(command, [&, given]() -> absl::Status {
    if (given.after.given) request.add_auto_training_fields("after_judgements");
    if (given.label_field.given)
      request.add_auto_training_fields("label_field");
    if (unpin) request.add_auto_training_fields("options");
    for (const auto& [field, option] : given.training) {
      if (option->given) request.add_auto_training_fields("options." + field);
    }
    if (request.auto_training_fields().empty()) request.clear_auto_training();
    return session.Show(session.client().UpdateCollection(request),
                        PrintCollection);
  });
}

void AddDelete(Command& command, Session& session) {
  auto& request = AddRequest<v1::DeleteCollectionRequest>(command);
  session.Runs(command, [&] {
    return session.Show(session.client().DeleteCollection(request),
                        [&](const auto& /*reply*/) {
                          PrintLine("Deleted " + request.collection() + ".");
                        });
  });
}

absl::Status Backup(const Session& session, const v1::BackupRequest& request,
                    const std::string& path) {
  ASSIGN_OR_RETURN(const v1::Collection state,
                   session.Describe(request.collection()));
  CatchStopSignals();
  ASSIGN_OR_RETURN(const auto file, OutputFile::Create(path));
  int64_t bytes = 0;
  {
    ProgressBar bar;
    const double vector_bytes = 4.0 * state.dimension() * state.item_count();
    const auto write = [&](const std::string& piece) -> absl::Status {
      RETURN_IF_ERROR(CheckStopSignals());
      bytes += piece.size();
      bar.Show("backing up", bytes, vector_bytes);
      return file->Write(piece);
    };
    RETURN_IF_ERROR(session.client().Backup(request, write));
  }
  RETURN_IF_ERROR(file->Commit());
  if (path == "-") return absl::OkStatus();
  PrintLine(session.json() ? absl::StrFormat("{\"bytes\":%d}", bytes)
                           : absl::StrFormat("Wrote %s to %s.",
                                             Counted(bytes, "byte"), path));
  return absl::OkStatus();
}

void AddBackup(Command& command, Session& session) {
  auto& request = AddRequest<v1::BackupRequest>(command);
  auto& path = command.Keep<std::string>();
  command.Bind("FILE", path, "The file to write; - is standard output")
      .Required();
  session.Runs(command, [&] { return Backup(session, request, path); });
}

absl::StatusOr<v1::Collection> Restore(const Client& client,
                                       const std::string& collection,
                                       const std::string& path) {
  ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  ProgressBar bar;
  return client.Restore(collection, [&] {
    bar.Show("restoring", file.ShareRead());
    return file.ReadUpTo(1 << 20);
  });
}

void AddRestore(Command& command, Session& session) {
  auto& request = AddRequest<v1::RestoreRequest>(command);
  auto& path = command.Keep<std::string>();
  command.Bind("FILE", path, "A backup; - is standard input").Required();
  session.Runs(command, [&]() -> absl::Status {
    // A stream is not retried, so this call waits for the server instead.
    absl::Status reached = session.Describe(request.collection()).status();
    if (absl::IsUnavailable(reached)) return reached;
    return session.Show(Restore(session.client(), request.collection(), path),
                        PrintCollection);
  });
}

absl::Status Health(const Session& session) {
  // A probe wants its answer now, and is repeated anyway.
  const Patience patience = {
      .timeout =
          std::min(session.client().patience().timeout, absl::Seconds(5)),
      .retry_for = absl::ZeroDuration()};
  RETURN_IF_ERROR(session.client().With(patience).CheckHealth());
  PrintLine(session.json() ? R"({"status":"SERVING"})" : "SERVING");
  return absl::OkStatus();
}

}  // namespace

void AddCollectionCommands(Command& program, Session& session) {
  AddDescribe(
      program.AddCommand("describe", "Show a collection's state and fields"),
      session);
  Command& collections =
      program.AddCommand("collections", "The server's collections");
  session.Runs(collections.AddCommand("list", "List collections"), [&] {
    return session.Show(session.client().ListCollections(), PrintCollections);
  });
  AddCreate(collections.AddCommand("create", "Create an empty collection"),
            session);
  AddUpdate(collections.AddCommand("update",
                                   "Declare fields, or set automatic training"),
            session);
  AddCopyCommand(collections, session);
  AddDelete(collections.AddCommand(
                "delete", "Delete a collection and all it holds, for good"),
            session);
  AddBackup(program.AddCommand("backup", "Copy a collection to a file"),
            session);
  AddRestore(program.AddCommand("restore", "Create a collection from a backup"),
             session);
  session.Runs(program.AddCommand("health", "Exit 0 if the server is ready"),
               [&] { return Health(session); });
}

}  // namespace nearbound
