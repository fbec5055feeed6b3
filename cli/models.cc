// `nearbound models` and `evaluate`.

#include <algorithm>
#include <cmath>

#include "base/timestamp.h"
#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/file_options.h"
#include "cli/files/cells.h"
#include "cli/files/json_lines.h"
#include "cli/files/judgement_file.h"
#include "cli/files/npy.h"
#include "cli/files/output_file.h"
#include "cli/reports.h"
#include "cli/session.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

constexpr size_t kMaxModelBytes = 64 << 20;

// A failure is only noted, as the list is how a user finds a model to roll back
// to.
v1::ScoreModelsResponse ScoresOf(const Session& session,
                                 const std::string& collection,
                                 const v1::ListModelsResponse& list) {
  v1::ScoreModelsRequest request;
  request.set_collection(collection);
  for (const v1::Model& model : list.models()) {
    request.add_versions(model.version());
  }
  auto scores = session.client().ScoreModels(std::move(request));
  if (!scores.ok() && list.models_size() > 1) {
    PrintNote("The models could not be scored: " +
              std::string(scores.status().message()));
  }
  return std::move(scores).value_or(v1::ScoreModelsResponse());
}

void AddList(Command& command, Session& session) {
  auto& request = AddRequest<v1::ListModelsRequest>(command);
  auto& version = command.Keep<int>();
  const Option& only = command.Bind("VERSION", version, "Only this model");
  auto& unscored = command.Keep<bool>();
  command.Bind("--no-scores", unscored,
               "Leave out the scores, which take time");
  session.Runs(command, [&]() -> absl::Status {
    // The table shows each verdict; whole reports would swamp the JSON.
    request.set_include_reports(!session.json());
    ASSIGN_OR_RETURN(v1::ListModelsResponse reply,
                     session.client().ListModels(request));
    if (only.given) {
      const auto found =
          std::ranges::find(reply.models(), version, &v1::Model::version);
      if (found == reply.models().end()) {
        return NotFound("collection %s has no model %d",
                        Quoted(request.collection()), version);
      }
      v1::ListModelsResponse one;
      *one.add_models() = *found;
      reply = std::move(one);
    }
    return session.Show(reply, [&](const v1::ListModelsResponse& list) {
      PrintModels(list, unscored
                            ? v1::ScoreModelsResponse()
                            : ScoresOf(session, request.collection(), list));
    });
  });
}

void AddScore(Command& command, Session& session) {
  auto& request = AddRequest<v1::ScoreModelsRequest>(command);
  command
      .AddOption("VERSION", "The models (all)",
                 [&](const std::string& text) -> absl::Status {
                   int32_t version = 0;
                   RETURN_IF_ERROR(ParseValue(text, version));
                   request.add_versions(version);
                   return absl::OkStatus();
                 })
      .repeated = true;
  BindField(command, "--label-field", request,
            "A metadata field to use as class labels (the newest model's)")
      .Takes("NAME");
  session.Runs(command, [&] {
    return session.Show(session.client().ScoreModels(request), PrintScores);
  });
}

void AddGet(Command& command, Session& session) {
  auto& request = AddRequest<v1::GetModelRequest>(command);
  BindField(command, "VERSION", request, "The model (the live one)");
  session.Runs(command, [&] {
    return session.Show(session.client().GetModel(request), PrintModel);
  });
}

void AddActivate(Command& command, Session& session, bool takes_version) {
  auto& request = AddRequest<v1::ActivateModelRequest>(command);
  if (takes_version) {
    BindField(command, "VERSION", request,
              "The model (the one that was live before)");
  }
  session.Runs(command, [&] {
    return session.Show(
        session.client().ActivateModel(request), [](const v1::Model& model) {
          PrintLine(absl::StrFormat("Model %d is live.", model.version()));
        });
  });
}

void AddDelete(Command& command, Session& session) {
  auto& request = AddRequest<v1::DeleteModelRequest>(command);
  BindField(command, "VERSION", request, "The model").Required();
  session.Runs(command, [&] {
    return session.Show(
        session.client().DeleteModel(request), [&](const auto& /*reply*/) {
          PrintLine(absl::StrFormat("Deleted model %d.", request.version()));
        });
  });
}

void AddExport(Command& command, Session& session) {
  auto& request = AddRequest<v1::ExportModelRequest>(command);
  auto& path = command.Keep<std::string>();
  command.Bind("FILE", path, "A .safetensors file; - is standard output")
      .Required();
  BindField(command, "--model", request, "The model (the live one)", "version");
  session.Runs(command, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(v1::ExportModelResponse reply,
                     session.client().ExportModel(request));
    RETURN_IF_ERROR(WriteWholeFile(path, reply.file()));
    if (path == "-") return absl::OkStatus();
    reply.clear_file();
    return session.Show(reply, [&](const auto& /*reply*/) {
      PrintLine(absl::StrFormat("Wrote model %d to %s.", reply.model_version(),
                                path));
    });
  });
}

absl::Status ReadModel(const std::string& path,
                       v1::ImportModelRequest& request) {
  if (!FormatOfName(path)) {
    ASSIGN_OR_RETURN(*request.mutable_file(),
                     ReadSmallFile(path, kMaxModelBytes));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(ItemFile file, OpenItems({.path = path}, {}));
  if (file.size() > kMaxDimension) {
    return InvalidArgument(
        "%s has %d rows, but a matrix has one for each dimension of the "
        "collection",
        path, file.size());
  }
  v1::Item row;
  for (int64_t i = 0; i < file.size(); ++i) {
    RETURN_IF_ERROR(file.Next(row).status());
    request.mutable_matrix()->add_rows()->mutable_values()->Swap(
        row.mutable_vector());
  }
  return absl::OkStatus();
}

void AddImport(Command& command, Session& session) {
  auto& request = AddRequest<v1::ImportModelRequest>(command);
  auto& path = command.Keep<std::string>();
  command
      .Bind("FILE", path,
            "An exported model, or a .npy or .csv matrix M that applies the "
            "base metric to x @ M")
      .Required();
  session.Runs(command, [&]() -> absl::Status {
    RETURN_IF_ERROR(ReadModel(path, request));
    return session.Show(
        session.client().ImportModel(std::move(request)),
        [](const v1::Model& model) {
          PrintLine(absl::StrFormat(
              "Imported model %d; `nearbound models activate` makes it live.",
              model.version()));
        });
  });
}

struct EvaluateOptions {
  ItemFileOptions queries;
  JudgementFileOptions pairs;
};

// As the server spells the labels of items.
std::string LabelText(const v1::Value& value) {
  if (value.has_string_value()) return value.string_value();
  if (value.has_double_value()) {
    const double real = value.double_value();
    return std::abs(real) < 0x1p63 && real == std::trunc(real)
               ? std::to_string(static_cast<int64_t>(real))
               : ShortestText(real);
  }
  if (!value.has_timestamp_value()) return ToJsonText(value);
  return NormalizeTimestamp(value.timestamp_value()).value_or("");
}

absl::Status ReadQueries(const v1::Collection& collection,
                         const ItemFileOptions& options,
                         v1::EvaluateModelRequest& request) {
  const std::string& field = request.label_field();
  if (field.empty()) return InvalidArgument("--file needs --label-field");
  ASSIGN_OR_RETURN(ItemFile file, OpenItems(options, {.collection = collection,
                                                      .label_field = field}));
  v1::Item item;
  for (int64_t row = 0; row < file.size(); ++row) {
    RETURN_IF_ERROR(file.Next(item).status());
    const auto label = item.metadata().find(field);
    if (label == item.metadata().end()) {
      return InvalidArgument(
          "%s: the query has no %s; give that column in the file or in "
          "--metadata",
          file.Place(), Quoted(field));
    }
    v1::LabelledQuery& query = *request.add_queries();
    query.set_label(LabelText(label->second));
    *query.mutable_point() = TakePoint(item);
  }
  return absl::OkStatus();
}

absl::Status Evaluate(const Session& session, v1::EvaluateModelRequest& request,
                      EvaluateOptions& options) {
  ASSIGN_OR_RETURN(const v1::Collection collection,
                   session.Describe(request.collection()));
  if (!options.queries.path.empty()) {
    RETURN_IF_ERROR(ReadQueries(collection, options.queries, request));
  } else if (!options.queries.metadata_path.empty()) {
    return InvalidArgument("--metadata needs --file");
  } else if (!request.label_field().empty()) {
    PrintNote(
        "Without --file, stored items stand in as queries, which flatters a "
        "model that was trained on them.");
  }
  if (!options.pairs.path.empty()) {
    options.pairs.encoding = options.queries.encoding;
    ASSIGN_OR_RETURN(std::vector<v1::Pair> pairs,
                     ReadAllPairs(options.pairs, collection));
    for (v1::Pair& pair : pairs) *request.add_pairs() = std::move(pair);
  }
  return session.Show(session.client().EvaluateModel(std::move(request)),
                      PrintEvaluation);
}

void AddEvaluate(Command& command, Session& session) {
  auto& request = AddRequest<v1::EvaluateModelRequest>(command);
  auto& options = command.Keep<EvaluateOptions>();
  BindField(command, "--model", request, "The model (the live one)", "version");
  BindField(command, "--label-field", request,
            "The field that holds the classes of items and queries")
      .Takes("NAME");
  command.Bind("--file", options.queries.path, "Queries (some stored items)")
      .Takes("FILE");
  command
      .Bind("--metadata", options.queries.metadata_path,
            "A table of labels, with one row for each query")
      .Takes("FILE");
  BindField(command, "-k", request,
            "How many results of each query count (10)");
  command
      .Bind("--pairs", options.pairs.path, "Labelled pairs to score by ROC AUC")
      .Takes("FILE");
  BindLayout(command, options.queries);
  BindJudgementLayout(command, options.pairs);
  session.Runs(command, [&] { return Evaluate(session, request, options); });
}

}  // namespace

void AddModelCommands(Command& program, Session& session) {
  Command& models = program.AddCommand("models", "A collection's models");
  AddList(models.AddCommand("list", "List models"), session);
  AddScore(models.AddCommand("score", "Compare models on held-out queries"),
           session);
  AddGet(models.AddCommand("get", "Show a model and its report"), session);
  AddActivate(models.AddCommand("activate", "Make a model live"), session,
              true);
  AddActivate(models.AddCommand("rollback", "Return to the model before"),
              session, false);
  AddDelete(models.AddCommand("delete", "Delete a model"), session);
  AddExport(models.AddCommand("export", "Write a model to a file"), session);
  AddImport(models.AddCommand("import", "Add a model from a file"), session);
  AddEvaluate(program.AddCommand("evaluate",
                                 "Score a model on labelled queries or pairs"),
              session);
}

}  // namespace nearbound
